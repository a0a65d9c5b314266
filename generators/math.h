#pragma once

#include <Halide.h>

#include <vector>

#include "generators/device.h"
#include "ir/scalar.h"

namespace fluorite {

// One of the functions from kExp to kAtanh, kPow or kRem, of float32 or float64 operands.
Halide::Expr math_function(Op op, const std::vector<Halide::Expr>& operands, Device device);

}  // namespace fluorite
