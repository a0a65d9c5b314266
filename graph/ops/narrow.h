#pragma once

// Conversions that may involve a narrow type. They are scalar arithmetic on its bits, so the
// interpreter and the targets need know nothing of the formats.

#include "ir/scalar.h"

namespace fluorite {

// Exactly, as a float32 or an int8. A value that is not narrow is left as it is.
Scalar decode(const Scalar& value);

struct Conversion {
  enum class Rounding : uint8_t { kUp, kDown, kNearest };

  // Of the 8-bit floats: too large a number becomes the largest, rather than infinity or NaN.
  bool saturates = true;
  // Of float8_e8m0fnu. The other floats round to even.
  Rounding rounding = Rounding::kUp;
};

// As `cast`, for any two types.
Scalar cast_any(DType type, const Scalar& value, const Conversion& conversion = {});

bool is_any_integer(DType type);
// A float that is a whole number, as the nearest value of any integer type.
Scalar saturate_to(DType type, const Scalar& whole);

}  // namespace fluorite
