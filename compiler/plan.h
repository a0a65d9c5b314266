#pragma once

#include "compiler/memory.h"
#include "schedules/schedule.h"

namespace fluorite {

// All that is decided about a model.
struct Plan {
  Machine machine;
  ScheduledProgram scheduled;
  MemoryPlan memory;
};

}  // namespace fluorite
