#include "schedules/tuned.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "schedules/autoschedulers/attempt.h"
#include "schedules/tuning_key.h"

namespace fluorite {
namespace {

class Variants {
 public:
  Variants(KernelScheduler& scheduler, const Kernel& kernel, Program& program,
           const Machine& machine)
      : scheduler_(scheduler), program_(program), machine_(machine), main_{.kernel = kernel} {}

  // Says why not, if it adds no variant.
  std::string add(const TunedKnobs& tuned) {
    const Dim in_bucket = program_.facts.simplify(
        in_range(points_of(main_.kernel) - tuned.bucket, (kBucketRatio - 1) * Dim(tuned.bucket)));
    if (in_bucket == 0) return "the kernel never has that size";
    if (buckets_.contains(tuned.bucket)) return "a record from another device serves those sizes";
    if (buckets_.size() == kMaxTunedVariants) {
      return fmt::format("a kernel takes only the {} records that save the most",
                         kMaxTunedVariants);
    }

    if (names_autoscheduler(tuned.knobs)) return add_autoscheduled(tuned, in_bucket);

    const size_t buffers = program_.buffers.size();
    Choices choices(tuned.knobs);
    std::vector<Launch> launches = schedule_where(in_bucket, choices);
    if (const Knobs unmet = choices.unmet(); !unmet.empty()) {
      program_.buffers.resize(buffers);
      return fmt::format("the kernel's schedules do not offer {}", unmet);
    }
    keep(std::move(launches));
    buckets_.insert(tuned.bucket);
    elsewhere_ = both(elsewhere_, negation(in_bucket));
    return "";
  }

  std::vector<Launch> finish() && {
    Choices defaults;
    if (elsewhere_ != 0) keep(schedule_where(elsewhere_, defaults));
    earlier_.push_back(std::move(main_));
    return std::move(earlier_);
  }

 private:
  // The default schedule goes on serving the bucket wherever the attempt fails.
  std::string add_autoscheduled(const TunedKnobs& tuned, const Dim& in_bucket) {
    std::string objection = add_attempt(main_, in_bucket, tuned.knobs, program_, machine_);
    if (objection.empty()) buckets_.insert(tuned.bucket);
    return objection;
  }

  std::vector<Launch> schedule_where(const Dim& condition, Choices& choices) const {
    Kernel kernel = main_.kernel;
    for (Stage& stage : kernel.stages) stage.active = both(stage.active, condition);
    return scheduler_(kernel, program_, machine_, choices);
  }

  void keep(std::vector<Launch> launches) {
    std::ranges::move(launches.back().calls, std::back_inserter(main_.calls));
    launches.pop_back();
    std::ranges::move(launches, std::back_inserter(earlier_));
  }

  KernelScheduler& scheduler_;
  Program& program_;
  const Machine& machine_;
  std::vector<Launch> earlier_;
  Launch main_;
  std::set<int64_t> buckets_;
  Dim elsewhere_ = 1;
};

}  // namespace

std::vector<Launch> schedule_variants(KernelScheduler& scheduler, const Kernel& kernel,
                                      Program& program, const Machine& machine,
                                      std::vector<TunedKnobs>& tuned) {
  Variants variants(scheduler, kernel, program, machine);
  if (!tuned.empty() && !program.runs_at_load(kernel)) {
    const std::string key = tuning_key(kernel, program);
    for (TunedKnobs& one : tuned) {
      if (one.kernel != key) continue;
      const std::string objection = variants.add(one);
      if (!one.objection.empty()) one.objection = objection;
    }
  }
  return std::move(variants).finish();
}

}  // namespace fluorite
