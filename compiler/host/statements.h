#pragma once

#include <string>
#include <vector>

#include "compiler/host/launches.h"

namespace fluorite {

// Writes a function for each of the program's statements, and `run`, which calls them. Gives the
// functions that prepare the first block's launches, which must be called before `run` is.
std::vector<std::string> write_run(CWriter& c, const Plan& plan, LaunchWriter& launches);

}  // namespace fluorite
