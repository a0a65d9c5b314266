#pragma once

#include "compiler/memory.h"
#include "graph/rewrite/rewrite.h"
#include "schedules/schedule.h"

namespace fluorite {

// All that is decided about a model.
struct Plan {
  Machine machine;
  std::vector<Firing> rewrites;
  ScheduledProgram scheduled;
  MemoryPlan memory;
};

}  // namespace fluorite
