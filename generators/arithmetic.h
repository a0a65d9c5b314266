#pragma once

#include <Halide.h>

#include <vector>

#include "generators/device.h"
#include "ir/scalar.h"

// The meaning that ir/scalar.h gives each operation, in Halide.
namespace fluorite {

// How values of `type` are held, in memory and between operations: a bool as a byte of 0 or 1, and
// a 16-bit float or a narrow type as its bits.
Halide::Type halide_type(DType type);

Halide::Expr constant_expr(DType type, const Number& value);

// The arithmetic of a contraction: strict for floats, and wrapping for integers.
Halide::Expr add(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr multiply_add(Op multiply, const Halide::Expr& total, const Halide::Expr& a,
                          const Halide::Expr& b, Device device);

// Any operation from kCast on.
Halide::Expr operation_expr(const ScalarNode& node, std::vector<Halide::Expr> operands,
                            Device device);

}  // namespace fluorite
