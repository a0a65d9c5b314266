#pragma once

#include <string>

#include "compiler/plan.h"

namespace fluorite {

// Shapes, guards, kernels with the nodes inside them and their schedules, and intermediate buffers.
std::string explain(const Plan& plan);
std::string explain_as_json(const Plan& plan);

}  // namespace fluorite
