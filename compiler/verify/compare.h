#pragma once

#include <optional>
#include <string>

#include "loader/tensor.h"

namespace fluorite {

// Says how `actual` differs from `expected`, if it does: "is 1.5 at [0, 2], not 1.25; ...".
//
// Finite floats may differ by `tolerance` times the largest finite magnitude in `expected`. It
// defaults to what the type's rounding explains. All else must be equal, and NaN must be NaN.
std::optional<std::string> difference(const loader::Tensor& actual, const loader::Tensor& expected,
                                      std::optional<double> tolerance);

}  // namespace fluorite
