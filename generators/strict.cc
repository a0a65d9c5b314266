#include "generators/strict.h"

#include <bit>
#include <cmath>

namespace fluorite::strict {
namespace {

using Halide::Internal::Call;

Expr intrinsic(Call::IntrinsicOp op, Halide::Type type, const Expr& a, const Expr& b) {
  return Call::make(type, op, {a, b}, Call::PureIntrinsic);
}

Expr bits_of(Halide::Type type, double value) {
  if (type.bits() == 16) return Expr(Halide::float16_t(value).to_bits());
  if (type.bits() == 32) return Expr(std::bit_cast<uint32_t>(static_cast<float>(value)));
  return Expr(std::bit_cast<uint64_t>(value));
}

// The least number that rounds to infinity in float16 or float32.
double least_overflow(Halide::Type type) { return type.bits() == 16 ? 0x1.ffep15 : 0x1.ffffffp127; }

}  // namespace

Expr constant(Halide::Type type, double value) {
  if (std::isfinite(value) && (value != 0 || !std::signbit(value)))
    return Halide::Internal::make_const(type, value);
  return Halide::reinterpret(type, bits_of(type, value));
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

// Halide 21 has no strict cast, so whatever is not finite on both sides goes around its own.
Expr convert(Halide::Type type, const Expr& a) {
  const Halide::Type from = a.type();
  if (from == type) return a;
  const Expr magnitude = bits(a) << 1 >> 1;
  const Expr sign = cast(Halide::UInt(type.bits()), bits(a) >> (from.bits() - 1))
                    << (type.bits() - 1);
  const Expr special = Halide::select(magnitude > bits_of(from, HUGE_VAL), bits_of(type, NAN),
                                      bits_of(type, HUGE_VAL) | sign);
  const double overflow = type.bits() > from.bits() ? HUGE_VAL : least_overflow(type);
  return strict::select(magnitude < bits_of(from, overflow), cast(type, a),
                        Halide::reinterpret(type, special));
}

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  // A select of floats would carry the promise that neither is NaN.
  if (then.type().is_float()) {
    return Halide::reinterpret(then.type(), strict::select(condition, bits(then), bits(otherwise)));
  }
  // A masked load makes its side look likely. Were only one so, Halide's loop partitioning would
  // try to decide the condition, by rules under which x == x.
  return Halide::select(condition, likely(then), likely(otherwise));
}

Expr bits(const Expr& a) { return Halide::reinterpret(Halide::UInt(a.type().bits()), a); }

}  // namespace fluorite::strict
