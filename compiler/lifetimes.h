#pragma once

#include <map>

#include "schedules/schedule.h"

namespace fluorite {

// When a buffer holds something that is still needed. Launches, Binds and Moves are numbered in the
// order in which they are written.
struct Lifetime {
  size_t first = 0, last = 0;
  // Its size cannot be worked out at the start of a run, or its memory changes hands.
  bool is_sized_on_use = false;
};

// Of every buffer that a run uses.
std::map<BufferId, Lifetime> find_lifetimes(const ScheduledProgram& scheduled);

}  // namespace fluorite
