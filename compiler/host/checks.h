#pragma once

#include <string>
#include <vector>

#include "compiler/host/c_writer.h"
#include "compiler/plan.h"

namespace fluorite {

// Writes the functions that bind the symbols and refuse bad shapes, and gives their names in the
// order in which they must run. Each returns a status.
std::vector<std::string> write_checks(CWriter& c, const Plan& plan);

// Writes, into the open step, what checks a later block's guards and the sizes of its buffers.
void check_block(CWriter& c, const Plan& plan, BlockId block);

}  // namespace fluorite
