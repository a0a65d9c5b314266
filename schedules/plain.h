#pragma once

#include "schedules/schedule.h"

namespace fluorite {

// For reference, not for speed: one element at a time, in the stage's own order, with each sum as
// its definition gives it and accumulated in float64.
KernelScheduler schedule_plainly;

}  // namespace fluorite
