#pragma once

#include "generators/math/real.h"

// The C library's functions of float32, without branches, tables or calls, so that they vectorize
// and serve every target. docs/numerics.md gives their errors.
namespace fluorite::math {

Float exp(const Float& x);
Float expm1(const Float& x);
Float sinh(const Float& x);
Float cosh(const Float& x);
Float tanh(const Float& x);
Float erf(const Float& x);

Float log(const Float& x);
Float log1p(const Float& x);
Float asinh(const Float& x);
Float acosh(const Float& x);
Float atanh(const Float& x);
Float pow(const Float& base, const Float& exponent);

Float sin(const Float& x);
Float cos(const Float& x);
Float tan(const Float& x);
Float asin(const Float& x);
Float acos(const Float& x);
Float atan(const Float& x);

}  // namespace fluorite::math
