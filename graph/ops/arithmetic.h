#pragma once

// Scalar arithmetic that several families of operators share.

#include "ir/scalar.h"

namespace fluorite {

// `value` in the type of `other`.
inline Scalar like(const Scalar& other, double value) {
  return Scalar::constant(other.type(), value);
}

// For positions and counts, of which a vector then holds twice as many.
inline Scalar int32(const Dim& value) {
  const std::optional<int64_t> number = value.constant();
  return number ? Scalar::constant(kInt32, *number) : cast(kInt32, Scalar::of(value));
}

// The type to compute in, so that a formula over 16-bit floats rounds to them only once.
constexpr DType working_type(DType type) {
  return type.is_float() && type.bits < kFloat32.bits ? kFloat32 : type;
}

inline Scalar widen(const Scalar& value) { return cast(working_type(value.type()), value); }

// For a function of real numbers that ONNX also allows on integers.
inline Scalar as_real(const Scalar& value) {
  return value.type().is_float() ? widen(value) : cast(kFloat64, value);
}

inline Scalar min(const Scalar& a, const Scalar& b) { return apply(Op::kMin, a, b); }
inline Scalar max(const Scalar& a, const Scalar& b) { return apply(Op::kMax, a, b); }

}  // namespace fluorite
