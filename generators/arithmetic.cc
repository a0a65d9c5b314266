#include "generators/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "generators/math.h"
#include "generators/strict.h"
#include "ir/number.h"

namespace fluorite {
namespace {

using Halide::cast;
using Halide::Expr;
using Halide::reinterpret;
using Halide::Internal::make_const;

bool is_half(DType type) { return type.is_float() && type.bits == 16; }

// 16-bit floats are computed in float32.
Expr widen(const Expr& value, DType type) {
  if (type == kFloat16)
    return strict::convert(Halide::Float(32), reinterpret(Halide::Float(16), value));
  if (type == kBFloat16) return reinterpret<float>(cast<uint32_t>(value) << 16);
  return value;
}

Expr cast_to(Halide::Type type, const Expr& value) {
  return type.is_float() && value.type().is_float() ? strict::convert(type, value)
                                                    : cast(type, value);
}

// Gives a comparison's or a widened operation's result the form in which `type` is held.
Expr narrow(const Expr& value, DType type) {
  if (type == kFloat16) return strict::bits(cast_to(Halide::Float(16), value));
  if (type != kBFloat16) return cast_to(halide_type(type), value);
  const Expr bits = strict::bits(cast_to(Halide::Float(32), value));
  const Expr rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return cast<uint16_t>(select((bits & 0x7fffffff) > 0x7f800000, (bits >> 16) | 0x40, rounded));
}

Expr truncate(const Expr& value, DType to) {
  // LLVM leaves a value outside a narrow type undefined; other engines wrap it.
  const Halide::Type wide = to.bits == 64 ? halide_type(to) : Halide::Int(to == kUInt32 ? 64 : 32);
  // The select also keeps Halide from merging this cast with a later one to an unsigned type.
  return strict::select(strict::is_nan(value), cast(wide, 0), cast(wide, value));
}

Expr convert_expr(const Expr& value, DType to) {
  const Halide::Type from = value.type();
  if (to.is_bool()) return from.is_float() ? !strict::equal(value, cast(from, 0)) : value != 0;
  if (from.is_float() && to.is_integer()) return truncate(value, to);
  return is_half(to) && !from.is_float() ? cast<float>(value) : value;
}

Expr floor_or_ceil(Op op, const Expr& a, Device device) {
  using Halide::Internal::Call;
  if (device == Device::kCpu) return op == Op::kFloor ? floor(a) : ceil(a);
  // Halide's own would take a denormal for zero.
  const std::string name = fmt::format("llvm.{}.f{}", to_string(op), a.type().bits());
  return Call::make(a.type(), name, {a}, Call::PureExtern);
}

Expr float_operation(Op op, const std::vector<Expr>& operands, Device device) {
  const Expr& a = operands.front();
  const Expr& b = operands.back();
  const Expr sign = make_const(Halide::UInt(a.type().bits()), uint64_t{1} << (a.type().bits() - 1));
  switch (op) {
      // clang-format off
    case Op::kNeg: return reinterpret(a.type(), strict::bits(a) ^ sign);
    case Op::kAbs: return reinterpret(a.type(), strict::bits(a) & ~sign);
    case Op::kFloor: case Op::kCeil: return floor_or_ceil(op, a, device);
    case Op::kRound: return round(a);
    case Op::kSqrt: return sqrt(a);
    case Op::kAdd: return strict::add(a, b);
    case Op::kSub: return strict::sub(a, b);
    case Op::kMul: return strict::mul(a, b);
    case Op::kDiv: return strict::div(a, b);
    // LLVM drops the test where `a` is a constant, so operators put theirs first.
    case Op::kMin: return strict::select(strict::is_nan(a), a, strict::min(a, b));
    case Op::kMax: return strict::select(strict::is_nan(a), a, strict::max(a, b));
    case Op::kEqual: return strict::equal(a, b);
    case Op::kLess: return strict::less(a, b);
    // On x86, Halide's strict <= is true of NaN.
    case Op::kLessEqual: return strict::less(a, b) || strict::equal(a, b);
    default: return math_function(op, operands, device);
      // clang-format on
  }
}

// Signed overflow is undefined in Halide, and unsigned overflow wraps.
Expr wrapping(Expr (*operation)(Expr, Expr), const Expr& a, const Expr& b) {
  return reinterpret(a.type(), operation(strict::bits(a), strict::bits(b)));
}

Expr negate(const Expr& a) { return wrapping(Halide::operator-, cast(a.type(), 0), a); }

// The hardware traps on a zero divisor, and on the least integer over -1.
Expr divide(Op op, const Expr& a, const Expr& b) {
  if (a.type().is_uint()) return op == Op::kDiv ? a / b : a % b;
  const Expr zero = cast(a.type(), 0);
  const Expr divisor = select(b == 0 || b == -1, cast(a.type(), 1), b);
  if (op == Op::kDiv) {
    return select(b == 0, zero, b == -1, negate(a), div_round_to_zero(a, divisor));
  }
  const Expr remainder = mod_round_to_zero(a, divisor);
  if (op == Op::kRem) return remainder;
  const Expr wrong_sign = remainder != 0 && (remainder < 0) != (b < 0);
  return select(wrong_sign, wrapping(Halide::operator+, remainder, b), remainder);
}

Expr integer_power(const Expr& base, const Expr& exponent) {
  const Expr one = cast(base.type(), 1);
  Expr result = one, square = base;
  for (int bit = 0; bit < exponent.type().bits(); ++bit) {
    result = wrapping(Halide::operator*, result, select((exponent >> bit & 1) != 0, square, one));
    square = wrapping(Halide::operator*, square, square);
  }
  if (base.type().is_uint()) return result;
  return select(exponent < 0 && base != 1 && base != -1, cast(base.type(), 0), result);
}

Expr shift(Op op, const Expr& a, const Expr& b) {
  const Expr amount = b & (a.type().bits() - 1);
  return select(amount != b, cast(a.type(), 0), op == Op::kShiftLeft ? a << amount : a >> amount);
}

Expr integer_operation(Op op, DType type, const Expr& a, const Expr& b) {
  switch (op) {
      // clang-format off
    case Op::kNeg: return negate(a);
    case Op::kAbs: return reinterpret(a.type(), abs(a));
    case Op::kNot: return type.is_bool() ? a == 0 : ~a;
    case Op::kAdd: return wrapping(Halide::operator+, a, b);
    case Op::kSub: return wrapping(Halide::operator-, a, b);
    case Op::kMul: return wrapping(Halide::operator*, a, b);
    case Op::kDiv: case Op::kMod: case Op::kRem: return divide(op, a, b);
    case Op::kPow: return integer_power(a, b);
    case Op::kMin: return Halide::min(a, b);
    case Op::kMax: return Halide::max(a, b);
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShiftLeft: case Op::kShiftRight: return shift(op, a, b);
    case Op::kEqual: return a == b;
    case Op::kLess: return a < b;
    case Op::kLessEqual: return a <= b;
    default: throw std::logic_error("a float operation on integers");
      // clang-format on
  }
}

}  // namespace

Halide::Type halide_type(DType type) {
  if (type.is_float() && !is_half(type)) return Halide::Float(type.bits);
  return type.is_signed_integer() ? Halide::Int(type.bits)
                                  : Halide::UInt(std::max<int>(type.bits, 8));
}

Expr constant_expr(DType type, const Number& value) {
  const Halide::Type held = halide_type(type);
  if (held.is_float()) return strict::constant(held, std::get<double>(value));
  std::vector<std::byte> bytes;
  append_number(bytes, type, value);
  return make_const(held, std::get<int64_t>(read_number(bytes, is_half(type) ? kUInt16 : type, 0)));
}

Expr add(const Expr& a, const Expr& b) {
  return a.type().is_float() ? strict::add(a, b) : wrapping(Halide::operator+, a, b);
}

Expr multiply_add(Op multiply, const Expr& total, const Expr& a, const Expr& b, Device device) {
  using Halide::Internal::Call;
  if (multiply == Op::kMul) {
    return add(total, a.type().is_float() ? strict::mul(a, b) : wrapping(Halide::operator*, a, b));
  }
  if (device == Device::kCuda) {
    // Not pure, which keeps Halide from moving it to the host.
    return Call::make(total.type(), "llvm.nvvm.idp4a.u.s", {a, b, total}, Call::Extern);
  }
  Expr sum = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    sum += (a >> shift & 0xff) * cast<int32_t>(cast<int8_t>(b >> shift));
  }
  return add(total, sum);
}

Expr operation_expr(const ScalarNode& node, std::vector<Expr> operands, Device device) {
  if (node.op == Op::kSelect) return strict::select(operands[0] != 0, operands[1], operands[2]);
  if (node.op == Op::kBitCast) return reinterpret(halide_type(node.type), operands[0]);
  if (node.op == Op::kDotBytes) return multiply_add(node.op, 0, operands[0], operands[1], device);

  const DType type = node.operands.front().type();
  for (Expr& operand : operands) operand = widen(operand, type);
  if (node.op == Op::kCast) return narrow(convert_expr(operands[0], node.type), node.type);
  return narrow(type.is_float()
                    ? float_operation(node.op, operands, device)
                    : integer_operation(node.op, type, operands.front(), operands.back()),
                node.type);
}

}  // namespace fluorite
