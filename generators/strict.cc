#include "generators/strict.h"

#include <bit>
#include <cmath>

namespace fluorite::strict {
namespace {

using Halide::Internal::Call;

Expr intrinsic(Call::IntrinsicOp op, Halide::Type type, const Expr& a, const Expr& b) {
  return Call::make(type, op, {a, b}, Call::PureIntrinsic);
}

}  // namespace

Expr constant(Halide::Type type, double value) {
  using Halide::Internal::make_const;
  if (std::isfinite(value) && (value != 0 || !std::signbit(value))) return make_const(type, value);
  const uint64_t pattern = type.bits() == 64 ? std::bit_cast<uint64_t>(value)
                                             : std::bit_cast<uint32_t>(static_cast<float>(value));
  return Halide::reinterpret(type, make_const(Halide::UInt(type.bits()), pattern));
}

Expr add(const Expr& a, const Expr& b) { return intrinsic(Call::strict_add, a.type(), a, b); }
Expr sub(const Expr& a, const Expr& b) { return intrinsic(Call::strict_sub, a.type(), a, b); }
Expr mul(const Expr& a, const Expr& b) { return intrinsic(Call::strict_mul, a.type(), a, b); }
Expr div(const Expr& a, const Expr& b) { return intrinsic(Call::strict_div, a.type(), a, b); }
Expr min(const Expr& a, const Expr& b) { return intrinsic(Call::strict_min, a.type(), a, b); }
Expr max(const Expr& a, const Expr& b) { return intrinsic(Call::strict_max, a.type(), a, b); }
Expr less(const Expr& a, const Expr& b) { return intrinsic(Call::strict_lt, Halide::Bool(), a, b); }
Expr equal(const Expr& a, const Expr& b) {
  return intrinsic(Call::strict_eq, Halide::Bool(), a, b);
}
Expr is_nan(const Expr& a) { return !equal(a, a); }

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  if (!then.type().is_float()) return Halide::select(condition, then, otherwise);
  // A select of floats would carry the promise that neither is NaN.
  return Halide::reinterpret(then.type(), Halide::select(condition, bits(then), bits(otherwise)));
}

Expr bits(const Expr& a) { return Halide::reinterpret(Halide::UInt(a.type().bits()), a); }

}  // namespace fluorite::strict
