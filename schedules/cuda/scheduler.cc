#include "schedules/cuda/scheduler.h"

#include <algorithm>
#include <map>

#include "generators/partial_sums.h"
#include "ir/axes.h"
#include "schedules/cuda/contraction.h"
#include "schedules/cuda/gather.h"
#include "schedules/cuda/team.h"
#include "schedules/steps.h"

namespace fluorite::cuda {
namespace {

// Past this, another launch costs less than compiling one huge kernel would.
constexpr size_t kMaxPieces = 64;
// A longer reduction is split, so that several blocks can work on one output.
constexpr int64_t kMaxTerms = 8192;

std::vector<Piece> pieces_of(const Stage& original, const Program& program, const Machine& machine,
                             Choices& choices) {
  std::vector<Piece> all;
  for (const Stage& variant : broadcast_variants(original, program)) {
    const Stage stage = in_store_order(variant, program);
    PieceList pieces(stage, program);
    if (stage.reduction) {
      add_teams(pieces, stage, choices);
    } else {
      add_gathers(pieces, stage, program, machine, choices);
    }
    std::ranges::move(std::move(pieces).take(), std::back_inserter(all));
  }
  return all;
}

class KernelPlan {
 public:
  KernelPlan(const Kernel& kernel, Program& program, const Machine& machine, Choices& choices)
      : program_(program), machine_(machine), choices_(choices), main_{.kernel = kernel} {
    for (const Stage& stage : kernel.stages) {
      switch (stage.kind()) {
          // clang-format off
        case StageKind::kGather: add(stage); break;
        case StageKind::kReduce: add_reduction(stage); break;
        case StageKind::kContract: add_contraction(stage); break;
        case StageKind::kIrregular: add_irregular(stage); break;
          // clang-format on
      }
    }
  }

  std::vector<Launch> launches() && {
    for (const auto& [buffer, pieces] : pieces_) {
      for (size_t first = 0; first < pieces.size(); first += kMaxPieces) {
        const size_t count = std::min(pieces.size() - first, kMaxPieces);
        main_.calls.push_back(launch_of(std::span(pieces).subspan(first, count), program_));
      }
    }
    launches_.push_back(std::move(main_));
    return std::move(launches_);
  }

 private:
  void add(const Stage& stage) {
    std::ranges::move(pieces_of(stage, program_, machine_, choices_),
                      std::back_inserter(pieces_[stage.store.buffer]));
  }

  void add_before(const Stage& stage, Choices& choices) {
    Launch& launch = launches_.emplace_back(Launch{.kernel = {{stage}}});
    if (stage.kind() == StageKind::kIrregular) {
      return launch.calls.push_back(steps_call(stage, program_, machine_));
    }
    const std::vector<Piece> pieces = pieces_of(stage, program_, machine_, choices);
    if (!pieces.empty()) launch.calls.push_back(launch_of(pieces, program_));
  }

  void add_reduction(const Stage& stage) {
    const std::optional<PartialSums> split = split_reduction(stage, kMaxTerms, program_);
    if (split) {
      add_before(split->pieces, choices_);
      add(split->total);
    }
    add(split ? split->whole : stage);
  }

  void add_contraction(const Stage& stage) {
    const std::optional<ContractionPlan> plan =
        plan_contraction(stage, program_, machine_, choices_);
    if (!plan) {
      add(simplify(direct_form(stage), program_.facts));
      return;
    }
    Choices untuned;
    if (plan->packing) add_before(*plan->packing, untuned);
    for (const Piece& piece : plan->pieces) main_.calls.push_back(launch_of({&piece, 1}, program_));
  }

  void add_irregular(const Stage& stage) {
    const std::vector<Stage> stages = irregular_algorithm(stage, program_, machine_);
    for (const Stage& earlier : std::span(stages).first(stages.size() - 1)) {
      add_before(earlier, choices_);
    }
    main_.calls.push_back(steps_call(stages.back(), program_, machine_));
  }

  Program& program_;
  const Machine& machine_;
  Choices& choices_;
  Launch main_;
  std::vector<Launch> launches_;
  std::map<BufferId, std::vector<Piece>> pieces_;  // By the buffer that they write.
};

}  // namespace

std::vector<Launch> schedule_kernel(const Kernel& kernel, Program& program, const Machine& machine,
                                    Choices& choices) {
  return KernelPlan(kernel, program, machine, choices).launches();
}

}  // namespace fluorite::cuda
