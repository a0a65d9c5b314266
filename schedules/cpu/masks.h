#pragma once

#include "ir/scalar.h"

namespace fluorite::cpu {

// `value`, for vectors along `axis`. A load that is the same in every lane loses the conditions
// that differ between lanes: they bound indices that it does not use, and would make it go lane by
// lane.
Scalar with_uniform_loads_unmasked(const Scalar& value, size_t axis);

}  // namespace fluorite::cpu
