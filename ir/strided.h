#pragma once

#include "ir/interpreter.h"

namespace fluorite {

// The interpreter's fast path, for a stage whose addresses all have constant strides and whose
// loads all give numbers, as in movement and elementwise operators on weights. False for any other
// stage, perhaps with part of it written.
bool run_strided(const Stage& stage, std::vector<Element>& result, const ElementSource& source);

}  // namespace fluorite
