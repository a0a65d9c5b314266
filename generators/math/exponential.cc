// Exponentials, logarithms, and the functions that are built from them.

#include <numbers>

#include "generators/math/functions.h"

namespace fluorite::math {
namespace {

using Halide::cast;
using Halide::Expr;

constexpr int kFractionBits = 23, kExponentBias = 127;
constexpr double kLargest = std::numeric_limits<float>::max();
constexpr double kLeastNormal = std::numeric_limits<float>::min();

// The first part is short enough for its product with any exponent to be exact.
constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = std::numbers::ln2 - kLn2High;

// Beyond these, exp(x) is 0, and even exp(x) / 2 is infinite.
constexpr double kUnderflows = -104, kOverflows = 90;

// For the exponent of a normal number.
Float two_to(const Expr& exponent) {
  return Float::from_bits(cast<uint32_t>(exponent + kExponentBias) << kFractionBits);
}

// exp(x) = 2^exponent * (1 + excess), for an x between kUnderflows and kOverflows.
class Exponential {
 public:
  explicit Exponential(const Float& x) {
    // Adding this rounds to a whole number, which then stands in the low bits.
    const Float shift = 0x1.8p23;
    const Float shifted = multiply_add(x, std::numbers::log2e, shift), halvings = shifted - shift;
    const Float r = x - halvings * kLn2High - halvings * kLn2Low;
    const Float curve =
        polynomial(r, {0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646});
    exponent_ = cast<int32_t>(shifted.bits() - shift.bits());
    excess_ = multiply_add(r * r, curve, r);
  }

  // Two factors reach the denormals and infinity, which one cannot.
  Float times_two_to(int shift) const {
    const Expr total = exponent_ + shift, half = total >> 1;
    return (excess_ + 1) * two_to(half) * two_to(total - half);
  }

  // Only where 2^exponent is a normal number.
  Float minus_one() const {
    const Float scale = two_to(exponent_);
    return multiply_add(scale, excess_, scale - 1);
  }

 private:
  Expr exponent_;
  Float excess_ = 0;
};

// x = 2^exponent * fraction, with the fraction between √½ and √2.
struct Binade {
  Expr exponent;
  Float fraction;
};

Binade binade_of_normal(const Float& x) {
  const Expr above = x.bits() - Float(std::numbers::sqrt2 / 2).bits();
  const Expr exponent = Halide::reinterpret<int32_t>(above) >> kFractionBits;
  return {.exponent = exponent,
          .fraction = Float::from_bits(x.bits() - (cast<uint32_t>(exponent) << kFractionBits))};
}

Binade binade_of(const Float& x) {
  const Expr is_denormal = x < kLeastNormal;
  Binade binade = binade_of_normal(choose(is_denormal, x * (1 << kFractionBits), x));
  binade.exponent -= select(is_denormal, kFractionBits, 0);
  return binade;
}

// log(2^exponent * (1 + f)), for the parts of a Binade.
Float log_of_parts(const Expr& exponent, const Float& f) {
  const Float doublings(cast<float>(exponent));
  const Float curve = polynomial(f, {-0.49999988, 0.33333325, -0.2500161, 0.20002013, -0.1660843,
                                     0.14180596, -0.132475, 0.12914729, -0.0762317});
  return multiply_add(f * f, curve, doublings * kLn2Low) + f + doublings * kLn2High;
}

// The logarithm of `x`, given what it is where x is positive and finite.
Float with_log_limits(const Float& x, const Float& ordinary) {
  const Float otherwise = choose(equal(x, 0), Float(-kInfinity), kNan);
  return choose(x > 0, choose(x < kInfinity, ordinary, x), otherwise);
}

// log(2x) is all that is left of asinh and acosh where their usual formulas would overflow.
Float inverse_hyperbolic(const Float& x, const Float& usual_log1p_argument) {
  const Expr is_large = x > 0x1p30;
  return log1p(choose(is_large, x, usual_log1p_argument)) +
         choose(is_large, Float(std::numbers::ln2), 0);
}

// To 37 bits, since pow multiplies the error by up to 150. Finite even for 0 and infinity, yet so
// large there that its product with any float32 but 0 still saturates exp2.
Double precise_log2(const Float& x) {
  const auto [exponent, fraction] = binade_of(x);
  const Double m = fraction.as<double>();
  const Double s = (m - 1) / (m + 1);
  const Double series = polynomial(s * s, {2.885390081790139, 0.961796673284897, 0.5770835943776061,
                                           0.4116722221389782, 0.3407382900716746});
  const Double ordinary = multiply_add(s, series, Double(cast<double>(exponent)));
  return choose(x > 0, choose(x < kInfinity, ordinary, 1e200), -1e200);
}

// Rounds once, so that a power that float32 can hold comes out exactly.
Float rounded_exp2(const Double& x) {
  const Double bounded = at_least(at_most(x, 160), -160);
  const Double whole = round(bounded);
  const Double fraction =
      polynomial(bounded - whole, {1, 0.6931471805416526, 0.2402265107584701, 0.05550410962581383,
                                   0.009618036911577449, 0.0013333430777938693,
                                   0.00015467110147969332, 1.5314949071193785e-05});
  const Expr exponent = cast<uint64_t>(cast<int32_t>(whole.expr())) << 52;
  return Float(
      strict::convert(Halide::Float(32), Double::from_bits(fraction.bits() + exponent).expr()));
}

Expr is_whole(const Float& x) { return equal(round(x), x); }

}  // namespace

Float exp(const Float& x) {
  const Exponential power(at_least(at_most(x, kOverflows), kUnderflows));
  return choose(is_nan(x), x, power.times_two_to(0));
}

Float expm1(const Float& x) {
  const Exponential power(at_least(at_most(x, kOverflows), -20));
  return choose(abs(x) > 0x1p-25, choose(x < 20, power.minus_one(), power.times_two_to(0)), x);
}

Float sinh(const Float& x) {
  const Exponential power(at_most(abs(x), kOverflows));
  const Float e = power.minus_one();
  return odd_function(x, choose(abs(x) < 20, (e + e / (e + 1)) * 0.5, power.times_two_to(-1)));
}

Float cosh(const Float& x) {
  const Float half = Exponential(at_most(abs(x), kOverflows)).times_two_to(-1);
  return choose(is_nan(x), x, half + 0.25 / half);
}

Float tanh(const Float& x) {
  const Float e = Exponential(at_most(abs(x), 10) * 2).minus_one();
  return odd_function(x, e / (e + 2));
}

Float erf(const Float& x) {
  const Float a = at_most(abs(x), 4);
  const Float slope = polynomial(a * a, {0.12837917, -0.37612626, 0.11283579, -0.026853347,
                                         0.005187162, -0.0007997853, 7.806903e-05});
  // The fourth root of 1 - erf decays gently enough for a polynomial, which saves an exp.
  const Float root =
      polynomial(a - 1, {0.62976956, -0.41549045, 0.004396327, 0.05043601, -0.0028324018,
                         -0.0065875566, 0.0020232666, -0.00019283603});
  const Float square = root * root;
  const Float magnitude = choose(a < 1, a + a * slope, 1 - square * square);
  return choose(is_nan(x), x, flip_sign(magnitude, x.sign_bit()));
}

Float log(const Float& x) {
  const auto [exponent, fraction] = binade_of(x);
  return with_log_limits(x, log_of_parts(exponent, fraction - 1));
}

Float log1p(const Float& x) {
  const Float sum = x + 1;
  const auto [exponent, fraction] = binade_of_normal(sum);
  const Float rounded_away = (x - (sum - 1)) * two_to(max(-exponent, 1 - kExponentBias));
  const Float ordinary = log_of_parts(exponent, fraction - 1 + rounded_away);
  return choose(equal(x, 0), x, with_log_limits(sum, ordinary));
}

Float asinh(const Float& x) {
  const Float a = abs(x);
  return odd_function(x, inverse_hyperbolic(a, a + a * a / (1 + sqrt(1 + a * a))));
}

Float acosh(const Float& x) {
  const Float t = x - 1;
  return choose(x < 1, kNan, inverse_hyperbolic(x, t + sqrt(t * t + 2 * t)));
}

Float atanh(const Float& x) {
  const Float a = abs(x);
  return odd_function(x, 0.5 * log1p(2 * (a / (1 - a))));
}

Float pow(const Float& base, const Float& exponent) {
  // The largest float32 is even, and acts as infinity does.
  const Float y = at_least(at_most(exponent, kLargest), -kLargest);
  const Float magnitude = rounded_exp2(y.as<double>() * precise_log2(abs(base)));
  const Expr is_odd = is_whole(y) && !is_whole(y * 0.5);
  const Float power = choose(is_odd, flip_sign(magnitude, base.sign_bit()), magnitude);

  const Expr is_complex = base < 0 && base > -kInfinity && !is_whole(y);
  const Expr meets_nan = (is_nan(base) && !equal(y, 0)) || (is_nan(exponent) && !equal(base, 1));
  return choose(is_complex || meets_nan, kNan, power);
}

}  // namespace fluorite::math
