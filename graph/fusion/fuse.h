#pragma once

#include "ir/program.h"

namespace fluorite {

// Drops kernels that no output needs, moves those that depend only on constants to load time, and
// joins the rest wherever that saves a pass over memory without repeating much work.
//
// Expects one kernel per buffer, as lowering gives. Takes time linear in the number of kernels.
Program fuse(Program program);

}  // namespace fluorite
