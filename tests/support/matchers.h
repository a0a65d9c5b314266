// Each matcher checks the type and shape, then reports how many elements differ and the first.
#pragma once

#include <gmock/gmock.h>

#include "support/estimate.h"
#include "support/tensor.h"

namespace fluorite::test {

// Tells -0 from 0, and one NaN from another.
testing::Matcher<const Tensor&> BitEquals(Tensor expected);

// Every element is within its own estimate's error. NaN and infinity must match exactly.
testing::Matcher<const Tensor&> CloseTo(Estimates expected, ElementType type = kFloat32);

// Floats are within `epsilons` relative roundings of a recorded answer; NaN, infinity and other
// types match exactly.
testing::Matcher<const Tensor&> WithinEpsilons(double epsilons, const Tensor& expected);

}  // namespace fluorite::test
