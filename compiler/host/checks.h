#pragma once

#include <string>
#include <vector>

#include "compiler/host/c_writer.h"
#include "compiler/plan.h"

namespace fluorite {

// Writes the functions that bind the symbols and refuse bad shapes, and gives their names in the
// order in which they must run. Each returns a status.
std::vector<std::string> write_checks(CWriter& c, const Plan& plan);

}  // namespace fluorite
