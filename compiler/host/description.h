#pragma once

#include <string>

#include "compiler/host/c_writer.h"
#include "compiler/plan.h"

namespace fluorite {

// Writes the tables behind fluorite_describe, and gives the initializer of a fluorite_description.
std::string write_description(CWriter& c, const Plan& plan, const std::string& name);

}  // namespace fluorite
