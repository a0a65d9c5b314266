#pragma once

#include <string>
#include <vector>

#include "schedules/schedule.h"

namespace fluorite {

// Knobs that measured best for one key and bucket of tuning_key.h.
struct TunedKnobs {
  std::string kernel;
  int64_t bucket = 1;
  Knobs knobs;
  // Why no kernel took them. Scheduling clears it if one does.
  std::string objection = "the model has no such kernel";
};

// Each costs code, and perhaps a copy of the weights.
inline constexpr size_t kMaxTunedVariants = 3;

// Schedules a kernel once for each of its buckets in `tuned`, preferring those that come first, and
// once by default for all other shapes.
std::vector<Launch> schedule_variants(KernelScheduler& scheduler, const Kernel& kernel,
                                      Program& program, const Machine& machine,
                                      std::vector<TunedKnobs>& tuned);

}  // namespace fluorite
