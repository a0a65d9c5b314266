#pragma once

#include "schedules/schedule.h"

namespace fluorite {

// A KernelScheduler for reference, not for speed: one element at a time, in the stage's own order,
// with each sum as its definition gives it and accumulated in float64.
std::vector<Launch> schedule_plainly(const Kernel& kernel, Program& program,
                                     const Machine& machine);

}  // namespace fluorite
