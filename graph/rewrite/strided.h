#pragma once

#include <functional>
#include <span>

#include "ir/program.h"

namespace fluorite {

// Runs a stage whose addresses all have constant strides, as those of movement and elementwise
// operators on weights do, a hundred times faster than the interpreter. `data_of` gives null for a
// buffer that is not a constant. False, with nothing written, for any other stage.
bool run_strided(const Stage& stage, const std::function<Data(BufferId)>& data_of,
                 std::span<std::byte> result);

}  // namespace fluorite
