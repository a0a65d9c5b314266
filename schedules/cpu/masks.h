#pragma once

#include "ir/scalar.h"

namespace fluorite::cpu {

// `value`, for vectors along `axis`. A load that is the same in every lane loses the conditions
// that differ between lanes: they bound indices that it does not use, and would make it go lane by
// lane.
Scalar with_uniform_loads_unmasked(const Scalar& value, size_t axis);

// A condition on a vector's first lane under which `condition` holds in all of them. It is 0 where
// one lane says nothing of the others.
Dim holds_in_every_lane(const Dim& condition, size_t axis, int lanes);

}  // namespace fluorite::cpu
