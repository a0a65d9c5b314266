#include "schedules/cuda/scheduler.h"

#include <algorithm>
#include <map>

#include "ir/axes.h"
#include "schedules/cuda/gather.h"

namespace fluorite::cuda {
namespace {

// Past this, another launch costs less than compiling one huge kernel would.
constexpr size_t kMaxPieces = 64;

}  // namespace

std::vector<Launch> schedule_kernel(const Kernel& kernel, Program& program,
                                    const Machine& /*machine*/) {
  std::map<BufferId, std::vector<Piece>> pieces;
  for (const Stage& stage : kernel.stages) {
    const bool contracts = stage.kind() == StageKind::kContract;
    std::ranges::move(gather_pieces(contracts ? direct_form(stage) : stage, program),
                      std::back_inserter(pieces[stage.store.buffer]));
  }
  Launch main{.kernel = kernel};
  for (const auto& [buffer, list] : pieces) {
    for (size_t first = 0; first < list.size(); first += kMaxPieces) {
      const size_t count = std::min(list.size() - first, kMaxPieces);
      main.calls.push_back(launch_of(std::span(list).subspan(first, count), program));
    }
  }
  return {main};
}

}  // namespace fluorite::cuda
