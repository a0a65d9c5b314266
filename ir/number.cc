#include "ir/number.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/error.h"

namespace fluorite {
namespace {

static_assert(std::endian::native == std::endian::little);

uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16) | 0x40;
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

uint64_t encode_float(double value, DType type) {
  if (type == kFloat16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (type == kBFloat16) return to_bfloat16(static_cast<float>(value));
  if (type == kFloat32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(value);
}

double decode_float(uint64_t bits, DType type) {
  if (type == kFloat16) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  if (type == kBFloat16) return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  if (type == kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

int64_t wrap(uint64_t bits, DType type) {
  const int spare = 64 - type.bits;
  return type.is_signed_integer() ? static_cast<int64_t>(bits << spare) >> spare
                                  : static_cast<int64_t>((bits << spare) >> spare);
}

// ONNX leaves a value out of range undefined. It saturates at 64 bits, then wraps.
uint64_t truncate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p64) return std::numeric_limits<uint64_t>::max();
  if (value >= 0) return static_cast<uint64_t>(value);
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

Number compute_float(Op op, double a, double b) {
  switch (op) {
      // clang-format off
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kRound: return std::nearbyint(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kExp: return std::exp(a);
    case Op::kExpm1: return std::expm1(a);
    case Op::kLog: return std::log(a);
    case Op::kLog1p: return std::log1p(a);
    case Op::kErf: return std::erf(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan: return std::atan(a);
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kAsinh: return std::asinh(a);
    case Op::kAcosh: return std::acosh(a);
    case Op::kAtanh: return std::atanh(a);
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kRem: return std::fmod(a, b);
    case Op::kPow: return std::pow(a, b);
    case Op::kMin: return std::isnan(a) || a < b ? a : b;
    case Op::kMax: return std::isnan(a) || a > b ? a : b;
    case Op::kEqual: return int64_t{a == b};
    case Op::kLess: return int64_t{a < b};
    case Op::kLessEqual: return int64_t{a <= b};
    // clang-format on
    default:
      throw std::logic_error("an integer operation on floats");
  }
}

// Wide enough for every integer type, so that only the final wrap differs between them.
using Wide = __int128;

Wide integer_power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return result;
}

Wide dot_bytes(Wide a, Wide b) {
  Wide sum = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    sum += Wide{static_cast<uint8_t>(a >> shift)} * static_cast<int8_t>(b >> shift);
  }
  return sum;
}

Wide compute_integer(Op op, DType type, Wide a, Wide b) {
  switch (op) {
      // clang-format off
    case Op::kNeg: return -a;
    case Op::kAbs: return a < 0 ? -a : a;
    case Op::kNot: return type.is_bool() ? 1 - a : ~a;
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case Op::kDiv: return b == 0 ? 0 : a / b;
    case Op::kMod: return b == 0 ? 0 : (a % b + b) % b;
    case Op::kRem: return b == 0 ? 0 : a % b;
    case Op::kPow: return integer_power(a, b);
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShiftLeft: return b >= type.bits ? 0 : a << b;
    case Op::kShiftRight: return b >= type.bits ? 0 : a >> b;
    case Op::kDotBytes: return dot_bytes(a, b);
    case Op::kEqual: return a == b;
    case Op::kLess: return a < b;
    case Op::kLessEqual: return a <= b;
    // clang-format on
    default:
      throw std::logic_error("a float operation on integers");
  }
}

Wide widen(int64_t value, DType type) {
  return type == kUInt64 ? Wide{static_cast<uint64_t>(value)} : Wide{value};
}

}  // namespace

Number convert(const Number& value, DType type, DType from) {
  if (type.is_bool()) return std::visit([](auto number) { return int64_t{number != 0}; }, value);
  if (type.is_narrow()) return convert(value, kUInt8, from);
  if (const double* real = std::get_if<double>(&value)) {
    if (type.is_integer()) return wrap(truncate(*real), type);
    return decode_float(encode_float(*real, type), type);
  }
  const Wide whole = widen(std::get<int64_t>(value), from);
  if (type.is_integer()) return wrap(static_cast<uint64_t>(whole), type);
  // Going through double would round twice.
  if (type == kFloat32) return double{static_cast<float>(whole)};
  return convert(static_cast<double>(whole), type);
}

Number compute(Op op, DType type, std::span<const Number> operands) {
  if (type.is_float()) {
    const Number result =
        compute_float(op, std::get<double>(operands.front()), std::get<double>(operands.back()));
    return std::holds_alternative<double>(result) ? convert(result, type) : result;
  }
  const Wide result = compute_integer(op, type, widen(std::get<int64_t>(operands.front()), type),
                                      widen(std::get<int64_t>(operands.back()), type));
  return wrap(static_cast<uint64_t>(result), type);
}

Number compute(const ScalarNode& node, std::span<const Number> operands) {
  const DType from = node.operands.back()->type;
  if (node.op == Op::kCast) return convert(operands.front(), node.type, from);
  if (node.op != Op::kBitCast) return compute(node.op, from, operands);
  std::vector<std::byte> bytes;
  append_number(bytes, from, operands.front());
  return read_number(bytes, node.type, 0);
}

Number read_number(std::span<const std::byte> data, DType type, size_t position) {
  ensure(position < data.size() / type.bytes(), "a constant is read within its bounds");
  uint64_t bits = 0;
  std::memcpy(&bits, &data[position * type.bytes()], type.bytes());
  if (type.is_float()) return decode_float(bits, type);
  return convert(static_cast<int64_t>(bits), type);
}

void append_number(std::vector<std::byte>& data, DType type, const Number& value) {
  const uint64_t bits = type.is_float() ? encode_float(std::get<double>(value), type)
                                        : static_cast<uint64_t>(std::get<int64_t>(value));
  const auto bytes = std::as_bytes(std::span(&bits, 1)).first(type.bytes());
  data.insert(data.end(), bytes.begin(), bytes.end());
}

}  // namespace fluorite
