#include "schedules/cpu/scheduler.h"

#include <algorithm>

#include "ir/axes.h"
#include "schedules/cpu/gather.h"
#include "schedules/cpu/overlap_add.h"

namespace fluorite::cpu {

std::vector<Launch> schedule_kernel(const Kernel& kernel, Program& program,
                                    const Machine& machine) {
  std::vector<Launch> launches;
  Launch main{.kernel = kernel};
  for (const Stage& stage : kernel.stages) {
    const bool contracts = stage.kind() == StageKind::kContract;
    if (auto plan = contracts && stage.sum().is_transposed()
                        ? plan_overlap_add(stage, program, machine)
                        : std::nullopt) {
      launches.push_back(
          {.kernel = {{plan->packing}}, .calls = gather_calls(plan->packing, program, machine)});
      main.calls.push_back(std::move(plan->call));
    } else {
      std::ranges::move(gather_calls(contracts ? direct_form(stage) : stage, program, machine),
                        std::back_inserter(main.calls));
    }
  }
  launches.push_back(std::move(main));
  return launches;
}

}  // namespace fluorite::cpu
