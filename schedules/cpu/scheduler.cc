#include "schedules/cpu/scheduler.h"

#include <algorithm>

#include "generators/partial_sums.h"
#include "ir/axes.h"
#include "schedules/cpu/gather.h"
#include "schedules/cpu/overlap_add.h"
#include "schedules/cpu/reduce.h"
#include "schedules/cpu/shifted_product.h"
#include "schedules/steps.h"

namespace fluorite::cpu {
namespace {

// A kernel's launch, after any that its algorithms need first.
class Launches {
 public:
  Launches(const Kernel& kernel, Program& program, const Machine& machine, Choices& choices)
      : program_(program), machine_(machine), choices_(choices), main_{.kernel = kernel} {}

  void add(const Stage& stage) {
    switch (stage.kind()) {
      case StageKind::kGather:
        return add_calls(stage, main_, choices_);
      case StageKind::kReduce:
        return add_reduction(stage);
      case StageKind::kContract:
        return add_contraction(stage);
      case StageKind::kIrregular:
        return add_irregular(stage);
    }
  }

  std::vector<Launch> take() && {
    earlier_.push_back(std::move(main_));
    return std::move(earlier_);
  }

 private:
  void add_calls(const Stage& stage, Launch& launch, Choices& choices) const {
    if (stage.active == 0) return;
    if (stage.kind() == StageKind::kIrregular) {
      return launch.calls.push_back(steps_call(stage, program_, machine_));
    }
    const auto calls_for = stage.reduction ? reduce_calls : gather_calls;
    std::ranges::move(calls_for(stage, program_, machine_, choices),
                      std::back_inserter(launch.calls));
  }

  void add_earlier(const Stage& stage, Choices& choices) {
    add_calls(stage, earlier_.emplace_back(Launch{.kernel = {{stage}}}), choices);
  }

  void add_reduction(const Stage& stage) {
    // One with a condition on its terms is a contraction's fallback, and not worth a launch.
    Choices untuned;
    if (stage.sum().when != 1) return add_calls(stage, main_, untuned);
    const std::optional<PartialSums> split =
        split_reduction(stage, most_terms(stage, program_, machine_, choices_), program_);
    if (!split) return add_calls(stage, main_, choices_);
    add_earlier(split->pieces, choices_);
    add_calls(split->total, main_, untuned);
    add_calls(split->whole, main_, choices_);
  }

  void add_irregular(const Stage& stage) {
    const std::vector<Stage> stages = irregular_algorithm(stage, program_, machine_);
    for (const Stage& earlier : std::span(stages).first(stages.size() - 1)) {
      add_earlier(earlier, choices_);
    }
    add_calls(stages.back(), main_, choices_);
  }

  void add_contraction(const Stage& stage) {
    const auto planner = stage.sum().is_transposed() ? plan_overlap_add : plan_shifted_product;
    std::optional<ContractionPlan> plan = planner(stage, program_, machine_, choices_);
    Choices untuned;  // Its lesser stages would only widen the search.
    if (const Dim rest = plan ? program_.facts.simplify(negation(plan->serves)) : 1; rest != 0) {
      add_calls(specialize(direct_form(stage), rest, program_.facts), main_,
                plan ? untuned : choices_);
    }
    if (!plan) return;
    if (plan->packing) add_earlier(*plan->packing, untuned);
    for (Call& call : plan->calls) {
      if (call.when != 0) main_.calls.push_back(std::move(call));
    }
  }

  Program& program_;
  const Machine& machine_;
  Choices& choices_;
  std::vector<Launch> earlier_;
  Launch main_;
};

}  // namespace

std::vector<Launch> schedule_kernel(const Kernel& kernel, Program& program, const Machine& machine,
                                    Choices& choices) {
  Launches launches(kernel, program, machine, choices);
  for (const Stage& stage : kernel.stages) launches.add(stage);
  return std::move(launches).take();
}

}  // namespace fluorite::cpu
