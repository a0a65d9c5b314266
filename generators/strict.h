#pragma once

#include <Halide.h>

// Float operations that keep IEEE 754's answers. Halide's own operators assume that there is no
// NaN, infinity or signed zero, and its strict_float() would also forbid FMA in the operands.
namespace fluorite::strict {

using Halide::Expr;

Expr constant(Halide::Type type, double value);
Expr add(const Expr& a, const Expr& b);
Expr sub(const Expr& a, const Expr& b);
Expr mul(const Expr& a, const Expr& b);
Expr div(const Expr& a, const Expr& b);
Expr less(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr is_nan(const Expr& a);
// From one float type to another.
Expr convert(Halide::Type type, const Expr& a);
// One instruction each. They give `b` if either operand is NaN.
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
// Takes operands of any type.
Expr select(const Expr& condition, const Expr& then, const Expr& otherwise);

// The unsigned integer with the same bits.
Expr bits(const Expr& a);

}  // namespace fluorite::strict
