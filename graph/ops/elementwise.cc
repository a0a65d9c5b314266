// Operators that combine one element of each input, with broadcasting.

#include <cmath>
#include <limits>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/narrow.h"
#include "graph/ops/shape_rules.h"
#include "ir/number.h"

namespace fluorite {
namespace {

// Each multiplication adds a rounding error, which up to here stays within that of pow.
constexpr int kMaxMultipliedExponent = 4;

TensorType broadcast_type(const OpView& op) {
  TensorType type = op.input_type(0);
  for (size_t input = 1; input < op.input_count(); ++input) {
    type.shape = broadcast_shapes(op, type.shape, op.input_shape(input));
  }
  return type;
}

TensorType predicate_type(const OpView& op) { return {kBool, broadcast_type(op).shape}; }

template <Op kOp>
Scalar unary(const OpView& op, const Index& at) {
  return apply(kOp, op.load(0, at));
}

template <Op kOp>
Scalar real_function(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  return cast(x.type(), apply(kOp, as_real(x)));
}

// Combines any number of inputs from left to right.
template <Op kOp>
Scalar fold(const OpView& op, const Index& at) {
  Scalar result = load_broadcast(op, 0, at);
  for (size_t input = 1; input < op.input_count(); ++input) {
    result = apply(kOp, result, load_broadcast(op, input, at));
  }
  return result;
}

template <Op kOp>
Scalar swapped(const OpView& op, const Index& at) {
  const Scalar a = load_broadcast(op, 0, at);
  return apply(kOp, load_broadcast(op, 1, at), a);
}

Scalar mean_element(const OpView& op, const Index& at) {
  Scalar sum = widen(load_broadcast(op, 0, at));
  for (size_t input = 1; input < op.input_count(); ++input) {
    sum = sum + widen(load_broadcast(op, input, at));
  }
  return cast(op.output_type().element, sum / like(sum, static_cast<double>(op.input_count())));
}

TensorType mod_type(const OpView& op) {
  if (op.input_type(0).element.is_float() && !op.flag("fmod")) {
    op.reject({.cause = "its inputs are floats, but 'fmod' is 0", .remedy = "set 'fmod' to 1"});
  }
  return broadcast_type(op);
}

Scalar mod_element(const OpView& op, const Index& at) {
  return op.flag("fmod") ? fold<Op::kRem>(op, at) : fold<Op::kMod>(op, at);
}

Scalar bit_shift_element(const OpView& op, const Index& at) {
  const bool left = op.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return left ? fold<Op::kShiftLeft>(op, at) : fold<Op::kShiftRight>(op, at);
}

Scalar multiplied_power(const Scalar& base, int exponent) {
  if (exponent <= 1) return exponent == 0 ? like(base, 1) : base;
  const Scalar root = multiplied_power(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

DType power_type(DType base, DType exponent) {
  if (base.is_integer() && exponent.is_integer()) return base == exponent ? base : kInt64;
  return base.is_integer() || exponent == kFloat64 ? kFloat64 : working_type(base);
}

Scalar pow_element(const OpView& op, const Index& at) {
  const Scalar base = load_broadcast(op, 0, at);
  const Scalar exponent = load_broadcast(op, 1, at);
  if (const std::optional<Number> constant = op.number(1)) {
    const double power = std::get<double>(convert(*constant, kFloat64, exponent.type()));
    if (power >= 0 && power <= kMaxMultipliedExponent && power == std::floor(power)) {
      return cast(base.type(), multiplied_power(widen(base), static_cast<int>(power)));
    }
  }
  const DType type = power_type(base.type(), exponent.type());
  return cast(base.type(), apply(Op::kPow, cast(type, base), cast(type, exponent)));
}

Scalar reciprocal_element(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  return like(x, 1) / x;
}

Scalar sign_element(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  // Zero and NaN are their own sign.
  return select(x > like(x, 0), like(x, 1), select(x < like(x, 0), like(x, -1), x));
}

Scalar is_nan_element(const OpView& op, const Index& at) {
  const Scalar x = decode(op.load(0, at));
  return apply(Op::kNot, apply(Op::kEqual, x, x));
}

Scalar is_inf_element(const OpView& op, const Index& at) {
  const Scalar x = decode(op.load(0, at));
  const auto detect = [&](std::string_view flag, double infinity) {
    if (!op.flag(flag, true)) return Scalar::constant(kBool, int64_t{0});
    return apply(Op::kEqual, x, like(x, infinity));
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Scalar negative = detect("detect_negative", -kInfinity);
  return apply(Op::kOr, negative, detect("detect_positive", kInfinity));
}

TensorType where_type(const OpView& op) {
  return {op.input_type(1).element, broadcast_type(op).shape};
}

Scalar where_element(const OpView& op, const Index& at) {
  const Scalar condition = load_broadcast(op, 0, at);
  const Scalar then = load_broadcast(op, 1, at);
  return select(condition, then, load_broadcast(op, 2, at));
}

TensorType clip_type(const OpView& op) {
  for (size_t bound = 1; bound < op.input_count(); ++bound) {
    if (op.has_input(bound)) require_single_element(op, bound);
  }
  return op.input_type(0);
}

Scalar clip_element(const OpView& op, const Index& at) {
  const auto limit = [&](const Scalar& x, Op extremum, std::string_view attribute, size_t input) {
    if (op.has_input(input)) return apply(extremum, x, op.load_single(input));
    const std::optional<double> bound = op.attribute<double>(attribute);
    return bound ? apply(extremum, x, like(x, *bound)) : x;
  };
  return limit(limit(op.load(0, at), Op::kMax, "min", 1), Op::kMin, "max", 2);
}

constexpr OpDef kOps[] = {
    {.name = "Add", .type = broadcast_type, .lower = fold<Op::kAdd>},
    {.name = "Sub", .type = broadcast_type, .lower = fold<Op::kSub>},
    {.name = "Mul", .type = broadcast_type, .lower = fold<Op::kMul>},
    {.name = "Div", .type = broadcast_type, .lower = fold<Op::kDiv>},
    {.name = "Mod", .type = mod_type, .lower = mod_element},
    {.name = "Pow", .type = broadcast_type, .lower = pow_element},
    {.name = "Min", .type = broadcast_type, .lower = fold<Op::kMin>},
    {.name = "Max", .type = broadcast_type, .lower = fold<Op::kMax>},
    {.name = "Sum", .type = broadcast_type, .lower = fold<Op::kAdd>},
    {.name = "Mean", .type = broadcast_type, .lower = mean_element},
    {.name = "Clip", .type = clip_type, .lower = clip_element},

    {.name = "Equal", .type = predicate_type, .lower = fold<Op::kEqual>},
    {.name = "Less", .type = predicate_type, .lower = fold<Op::kLess>},
    {.name = "LessOrEqual", .type = predicate_type, .lower = fold<Op::kLessEqual>},
    {.name = "Greater", .type = predicate_type, .lower = swapped<Op::kLess>},
    {.name = "GreaterOrEqual", .type = predicate_type, .lower = swapped<Op::kLessEqual>},
    {.name = "IsNaN", .type = predicate_type, .lower = is_nan_element},
    {.name = "IsInf", .type = predicate_type, .lower = is_inf_element},
    {.name = "Where", .type = where_type, .lower = where_element},

    {.name = "Not", .type = same_type, .lower = unary<Op::kNot>},
    {.name = "And", .type = broadcast_type, .lower = fold<Op::kAnd>},
    {.name = "Or", .type = broadcast_type, .lower = fold<Op::kOr>},
    {.name = "Xor", .type = broadcast_type, .lower = fold<Op::kXor>},
    {.name = "BitwiseNot", .type = same_type, .lower = unary<Op::kNot>},
    {.name = "BitwiseAnd", .type = broadcast_type, .lower = fold<Op::kAnd>},
    {.name = "BitwiseOr", .type = broadcast_type, .lower = fold<Op::kOr>},
    {.name = "BitwiseXor", .type = broadcast_type, .lower = fold<Op::kXor>},
    {.name = "BitShift", .type = broadcast_type, .lower = bit_shift_element},

    {.name = "Neg", .type = same_type, .lower = unary<Op::kNeg>},
    {.name = "Abs", .type = same_type, .lower = unary<Op::kAbs>},
    {.name = "Sign", .type = same_type, .lower = sign_element},
    {.name = "Reciprocal", .type = same_type, .lower = reciprocal_element},
    {.name = "Floor", .type = same_type, .lower = real_function<Op::kFloor>},
    {.name = "Ceil", .type = same_type, .lower = real_function<Op::kCeil>},
    {.name = "Round", .type = same_type, .lower = real_function<Op::kRound>},
    {.name = "Sqrt", .type = same_type, .lower = real_function<Op::kSqrt>},
    {.name = "Exp", .type = same_type, .lower = real_function<Op::kExp>},
    {.name = "Log", .type = same_type, .lower = real_function<Op::kLog>},
    {.name = "Erf", .type = same_type, .lower = real_function<Op::kErf>},
    {.name = "Sin", .type = same_type, .lower = real_function<Op::kSin>},
    {.name = "Cos", .type = same_type, .lower = real_function<Op::kCos>},
    {.name = "Tan", .type = same_type, .lower = real_function<Op::kTan>},
    {.name = "Asin", .type = same_type, .lower = real_function<Op::kAsin>},
    {.name = "Acos", .type = same_type, .lower = real_function<Op::kAcos>},
    {.name = "Atan", .type = same_type, .lower = real_function<Op::kAtan>},
    {.name = "Sinh", .type = same_type, .lower = real_function<Op::kSinh>},
    {.name = "Cosh", .type = same_type, .lower = real_function<Op::kCosh>},
    {.name = "Tanh", .type = same_type, .lower = real_function<Op::kTanh>},
    {.name = "Asinh", .type = same_type, .lower = real_function<Op::kAsinh>},
    {.name = "Acosh", .type = same_type, .lower = real_function<Op::kAcosh>},
    {.name = "Atanh", .type = same_type, .lower = real_function<Op::kAtanh>},
};

}  // namespace

std::span<const OpDef> elementwise_ops() { return kOps; }

}  // namespace fluorite
