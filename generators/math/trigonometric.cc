// The circular functions and their inverses.

#include <array>
#include <numbers>
#include <vector>

#include "generators/math/functions.h"

namespace fluorite::math {
namespace {

using Halide::cast;
using Halide::Expr;

constexpr double kHalfPi = std::numbers::pi / 2;

// 1/2π in parts of 29 bits, whose products with a float32 are exact in float64, and what is left.
constexpr std::array kTurnsPerRadian = {0x1.45f306dp-3, 0x1.9391054p-32, 0x1.4fe13abp-61,
                                        0x1.d1f534dp-90, 0x1.b81b6c5p-119};
constexpr double kTurnsPerRadianRest = 0x1.5993c439041fep-150;

// An angle as whole quarter turns, and the sine and cosine of the rest. Accurate for every finite
// float32, since whole turns are dropped exactly.
class Angle {
 public:
  explicit Angle(const Float& radians) : is_finite_(abs(radians) < kInfinity) {
    const Double x = radians.as<double>();
    std::vector<Double> turns;
    for (const double part : kTurnsPerRadian) turns.push_back(x * part - round(x * part));
    const auto plus_turns = [&](Double sum) {
      for (const Double& part : turns) sum = sum + part;
      return sum;
    };
    // Summed again with the quarters taken off first, so that nothing is rounded before it cancels.
    const Double quarters = round(plus_turns(-0.0) * 4);
    const Double rest = plus_turns(quarters * -0.25) + x * kTurnsPerRadianRest;
    quarters_ = cast<int32_t>(quarters.expr());

    const Float r = (rest * (2 * std::numbers::pi)).as<float>(), z = r * r;
    sine_ = multiply_add(r * z, polynomial(z, {-0.16666655, 0.008332189, -0.00019518292}), r);
    cosine_ = polynomial(z, {1, -0.5, 0.041666646, -0.0013887301, 2.4430661e-05});
  }

  Float sine() const { return sine_at(quarters_); }
  Float cosine() const { return sine_at(quarters_ + 1); }

 private:
  Float sine_at(const Expr& quarters) const {
    const Float magnitude = choose((quarters & 1) == 0, sine_, cosine_);
    return choose(is_finite_, flip_sign(magnitude, cast<uint32_t>(quarters & 2) << 30), kNan);
  }

  Expr is_finite_, quarters_;
  Float sine_ = 0, cosine_ = 1;
};

// asin(a) up to ½. Above that, where it is too steep for a polynomial, acos(a) / 2.
Float folded_arcsine(const Float& a) {
  const Expr is_steep = a > 0.5;
  const Float z = choose(is_steep, (1 - a) * 0.5, a * a);
  const Float s = choose(is_steep, sqrt(z), a);
  return multiply_add(
      s * z, polynomial(z, {0.16666752, 0.074953094, 0.04546915, 0.024184778, 0.042158306}), s);
}

// With the part of π/2 that float32 rounds away.
Float complement(const Float& angle) {
  return kHalfPi - (angle - (kHalfPi - static_cast<float>(kHalfPi)));
}

Float within_unit_range(const Float& x, const Float& value) {
  return choose(abs(x) < 1 + 0x1p-23, value, kNan);
}

}  // namespace

Float sin(const Float& x) { return odd_function(x, Angle(abs(x)).sine()); }

Float cos(const Float& x) { return Angle(abs(x)).cosine(); }

Float tan(const Float& x) {
  const Angle angle(abs(x));
  return odd_function(x, angle.sine() / angle.cosine());
}

Float asin(const Float& x) {
  const Float folded = folded_arcsine(abs(x));
  const Float magnitude = choose(abs(x) > 0.5, complement(2 * folded), folded);
  return within_unit_range(x, flip_sign(magnitude, x.sign_bit()));
}

Float acos(const Float& x) {
  const Float folded = folded_arcsine(abs(x));
  const Float steep = 2 * choose(x < 0, complement(folded), folded);
  const Float gentle = complement(flip_sign(folded, x.sign_bit()));
  return within_unit_range(x, choose(abs(x) > 0.5, steep, gentle));
}

Float atan(const Float& x) {
  const Float a = abs(x);
  const Float t = choose(a > 1, 1 / a, a), z = t * t;
  const Float curve = polynomial(z, {-0.33333153, 0.19993769, -0.14211024, 0.10665893, -0.075519934,
                                     0.043209426, -0.01636652, 0.0029203598});
  const Float angle = multiply_add(t * z, curve, t);
  return odd_function(x, choose(a > 1, complement(angle), angle));
}

}  // namespace fluorite::math
