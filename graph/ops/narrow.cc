#include "graph/ops/narrow.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/ops/arithmetic.h"

namespace fluorite {
namespace {

// A sign, an exponent and a fraction, with subnormals. The codes here are without the sign.
struct Minifloat {
  DType type;
  int fraction_bits, bias;
  int64_t largest;
  std::optional<int64_t> infinity, nan;

  int64_t sign() const { return int64_t{1} << (type.bits - 1); }
  // Its one NaN has the code that -0 would.
  bool has_unsigned_zero() const { return nan == sign(); }
  double least_subnormal() const { return std::ldexp(1, 1 - bias - fraction_bits); }
};

constexpr Minifloat kMinifloats[] = {
    {.type = kFloat8E4M3FN, .fraction_bits = 3, .bias = 7, .largest = 0x7e, .nan = 0x7f},
    {.type = kFloat8E4M3FNUZ, .fraction_bits = 3, .bias = 8, .largest = 0x7f, .nan = 0x80},
    {.type = kFloat8E5M2,
     .fraction_bits = 2,
     .bias = 15,
     .largest = 0x7b,
     .infinity = 0x7c,
     .nan = 0x7e},
    {.type = kFloat8E5M2FNUZ, .fraction_bits = 2, .bias = 16, .largest = 0x7f, .nan = 0x80},
    {.type = kFloat4E2M1, .fraction_bits = 1, .bias = 1, .largest = 0x7},
};

const Minifloat& format_of(DType type) {
  return *std::ranges::find(kMinifloats, type, &Minifloat::type);
}

struct WideFloat {
  DType bits;
  int fraction_bits, bias;
};

constexpr WideFloat kSingle{kUInt32, 23, 127}, kDouble{kUInt64, 52, 1023};

// float8_e8m0fnu is the exponent of a float32, and nothing else.
constexpr int64_t kExponentNan = 0xff;

Scalar typed_as(const Scalar& other, int64_t value) {
  return Scalar::constant(other.type(), value);
}
Scalar operator&(const Scalar& bits, int64_t mask) {
  return apply(Op::kAnd, bits, typed_as(bits, mask));
}
Scalar operator|(const Scalar& a, const Scalar& b) { return apply(Op::kOr, a, b); }
Scalar operator<<(const Scalar& bits, int count) {
  return apply(Op::kShiftLeft, bits, typed_as(bits, count));
}
Scalar operator>>(const Scalar& bits, int count) {
  return apply(Op::kShiftRight, bits, typed_as(bits, count));
}
Scalar is(const Scalar& bits, int64_t code) {
  return apply(Op::kEqual, bits, typed_as(bits, code));
}
Scalar is_number(const Scalar& real) { return apply(Op::kEqual, real, real); }

bool is_signed(DType type) {
  return type.is_signed_integer() || type.family == DType::Family::kNarrowInt;
}

Scalar decode_integer(DType type, const Scalar& byte) {
  const Scalar low = cast(kInt8, byte & ((1 << type.bits) - 1));
  if (!is_signed(type)) return low;
  const Scalar sign = typed_as(low, 1 << (type.bits - 1));
  return apply(Op::kXor, low, sign) - sign;
}

Scalar decode_exponent(const Scalar& code) {
  const Scalar subnormal = typed_as(code, 1 << (kSingle.fraction_bits - 1));
  const Scalar power = bit_cast(kFloat32, max(subnormal, code << kSingle.fraction_bits));
  return select(is(code, kExponentNan), like(power, NAN), power);
}

Scalar decode_minifloat(const Minifloat& format, const Scalar& code) {
  const Scalar magnitude = code & (format.sign() - 1);
  const Scalar rebiased =
      magnitude + typed_as(code, (kSingle.bias - format.bias) << format.fraction_bits);
  const Scalar normal =
      bit_cast(kFloat32, rebiased << (kSingle.fraction_bits - format.fraction_bits));
  const Scalar subnormal =
      cast(kFloat32, cast(kInt32, magnitude)) * like(normal, format.least_subnormal());
  Scalar value = select(magnitude < typed_as(code, 1 << format.fraction_bits), subnormal, normal);
  if (format.nan) {
    const Scalar is_special = format.has_unsigned_zero()
                                  ? is(code, *format.nan)
                                  : magnitude > typed_as(code, format.largest);
    value = select(is_special, like(value, NAN), value);
  }
  if (format.infinity)
    value = select(is(magnitude, *format.infinity), like(value, HUGE_VAL), value);
  const Scalar sign = (code & format.sign()) << (kFloat32.bits - format.type.bits);
  return bit_cast(kFloat32, bit_cast(kUInt32, value) | sign);
}

// In float64, where the least of these powers is not subnormal.
Scalar encode_exponent(const Scalar& value, const Conversion& conversion) {
  using enum Conversion::Rounding;
  const Scalar x = apply(Op::kAbs, cast(kFloat64, value));
  const Scalar within = max(like(x, 0x1p-127), min(like(x, 0x1p127), x));
  const int64_t unit = int64_t{1} << kDouble.fraction_bits;
  const int64_t lift =
      conversion.rounding == kUp ? unit - 1 : (conversion.rounding == kNearest ? unit / 2 : 0);
  const Scalar bits = bit_cast(kUInt64, within);
  const Scalar code = ((bits + typed_as(bits, lift)) >> kDouble.fraction_bits) -
                      typed_as(bits, kDouble.bias - kSingle.bias);
  return select(conversion.saturates ? is_number(x) : apply(Op::kEqual, x, within), code,
                typed_as(code, kExponentNan));
}

Scalar encode_minifloat(const Minifloat& format, const Scalar& value, bool saturates) {
  // An integer that float32 would round is far too large anyway.
  const Scalar x = value.type() == kFloat64 ? value : cast(kFloat32, value);
  const WideFloat& wide = x.type() == kFloat64 ? kDouble : kSingle;
  const Scalar magnitude = apply(Op::kAbs, x), bits = bit_cast(wide.bits, magnitude);

  const int dropped = wide.fraction_bits - format.fraction_bits;
  const Scalar to_even =
      typed_as(bits, (int64_t{1} << (dropped - 1)) - 1) + ((bits >> dropped) & 1);
  const Scalar normal = ((bits + to_even) >> dropped) -
                        typed_as(bits, (wide.bias - format.bias) << format.fraction_bits);
  // The sum's last place is worth the least subnormal, so the addition does the rounding.
  const Scalar anchor = like(x, std::ldexp(format.least_subnormal(), wide.fraction_bits));
  const Scalar subnormal = bit_cast(wide.bits, magnitude + anchor) & 0xff;
  Scalar code = select(magnitude < like(x, std::ldexp(1, 1 - format.bias)), subnormal, normal);

  const int64_t overflow =
      saturates ? format.largest : format.infinity.value_or(format.nan.value_or(format.largest));
  code = select(code > typed_as(code, format.largest), typed_as(code, overflow), code);
  // float4_e2m1fn has no NaN, and ONNX's tests expect a zero.
  code = select(is_number(x), code, typed_as(code, format.nan.value_or(format.sign())));
  const Scalar sign =
      (bit_cast(wide.bits, x) >> (x.type().bits - format.type.bits)) & format.sign();
  return format.has_unsigned_zero() ? select(is(code, 0), code, code | sign) : code | sign;
}

}  // namespace

Scalar decode(const Scalar& value) {
  const DType type = value.type();
  if (!type.is_narrow()) return value;
  const Scalar byte = bit_cast(kUInt8, value), code = cast(kUInt32, byte);
  if (is_any_integer(type)) return decode_integer(type, byte);
  return type == kFloat8E8M0 ? decode_exponent(code) : decode_minifloat(format_of(type), code);
}

Scalar cast_any(DType type, const Scalar& value, const Conversion& conversion) {
  if (value.type() == type) return value;
  const Scalar x = decode(value);
  if (!type.is_narrow()) return cast(type, x);
  const auto coded = [&](const Scalar& code) { return bit_cast(type, cast(kUInt8, code)); };
  if (is_any_integer(type)) return coded(cast(kInt32, x) & ((1 << type.bits) - 1));
  if (type == kFloat8E8M0) return coded(encode_exponent(x, conversion));
  return coded(encode_minifloat(format_of(type), x, conversion.saturates));
}

bool is_any_integer(DType type) {
  return type.is_integer() || type.family == DType::Family::kNarrowInt ||
         type.family == DType::Family::kNarrowUInt;
}

Scalar saturate_to(DType type, const Scalar& whole) {
  const double limit = std::ldexp(1, is_signed(type) ? type.bits - 1 : type.bits);
  const Scalar least = like(whole, is_signed(type) ? -limit : 0);
  const Scalar most = like(whole, std::min(limit - 1, std::nextafter(limit, 0)));
  return cast_any(type, max(least, min(most, whole)));
}

}  // namespace fluorite
