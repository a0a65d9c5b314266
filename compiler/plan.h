#pragma once

#include "compiler/memory.h"
#include "graph/fusion/fuse.h"
#include "graph/rewrite/rewrite.h"
#include "schedules/schedule.h"

namespace fluorite {

// All that is decided about a model.
struct Plan {
  Machine machine;
  Graph model;  // Before any rewrite.
  std::vector<Firing> rewrites;
  Refusals refusals;
  ScheduledProgram scheduled;
  MemoryPlan memory;
};

}  // namespace fluorite
