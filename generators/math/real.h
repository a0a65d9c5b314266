#pragma once

#include <Halide.h>

#include <initializer_list>
#include <limits>
#include <ranges>
#include <utility>

#include "generators/strict.h"

namespace fluorite::math {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A float or double in a kernel, whose operators round as written and keep NaN and infinity.
template <class T>
class Real {
 public:
  using Expr = Halide::Expr;

  explicit Real(Expr value) : expr_(std::move(value)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): formulas mix in literals.
  Real(double value) : expr_(strict::constant(Halide::type_of<T>(), value)) {}

  static Real from_bits(const Expr& bits) { return Real(Halide::reinterpret<T>(bits)); }

  const Expr& expr() const { return expr_; }
  Expr bits() const { return strict::bits(expr_); }
  Expr sign_bit() const { return bits() & Real(-0.0).bits(); }

  // Undefined where the result is not finite.
  template <class Other>
  Real<Other> as() const {
    return Real<Other>(Halide::cast<Other>(expr_));
  }

  friend Real operator+(const Real& a, const Real& b) { return a.with(strict::add, b); }
  friend Real operator-(const Real& a, const Real& b) { return a.with(strict::sub, b); }
  friend Real operator*(const Real& a, const Real& b) { return a.with(strict::mul, b); }
  friend Real operator/(const Real& a, const Real& b) { return a.with(strict::div, b); }
  friend Expr operator<(const Real& a, const Real& b) { return strict::less(a.expr_, b.expr_); }
  friend Expr operator>(const Real& a, const Real& b) { return b < a; }
  friend Expr equal(const Real& a, const Real& b) { return strict::equal(a.expr_, b.expr_); }
  friend Expr is_nan(const Real& a) { return strict::is_nan(a.expr_); }

  // These give `bound` for NaN.
  friend Real at_most(const Real& a, const Real& bound) { return a.with(strict::min, bound); }
  friend Real at_least(const Real& a, const Real& bound) { return a.with(strict::max, bound); }

  friend Real abs(const Real& a) { return from_bits(a.bits() & ~Real(-0.0).bits()); }
  friend Real round(const Real& a) { return Real(Halide::round(a.expr_)); }
  friend Real sqrt(const Real& a) { return Real(Halide::sqrt(a.expr_)); }
  friend Real flip_sign(const Real& a, const Expr& sign_bit) {
    return from_bits(a.bits() ^ sign_bit);
  }
  friend Real choose(const Expr& condition, const Real& then, const Real& otherwise) {
    return Real(strict::select(condition, then.expr_, otherwise.expr_));
  }

  // Halide fuses only its relaxed operators, which bring two rules. The result is undefined if it
  // is NaN or infinite, so `choose` must discard it there. And it may be rearranged with a sum
  // that gives `c`.
  friend Real multiply_add(const Real& a, const Real& b, const Real& c) {
    return Real(a.expr_ * b.expr_ + c.expr_);
  }

 private:
  Real with(Expr (*operation)(const Expr&, const Expr&), const Real& other) const {
    return Real(operation(expr_, other.expr_));
  }

  Expr expr_;
};

using Float = Real<float>;
using Double = Real<double>;

// The constant term comes first. tools/fit_polynomials.py derives every set of coefficients.
template <class T>
Real<T> polynomial(const Real<T>& x, std::initializer_list<double> coefficients) {
  Real<T> sum = *std::rbegin(coefficients);
  for (const double coefficient : coefficients | std::views::reverse | std::views::drop(1)) {
    sum = multiply_add(sum, x, coefficient);
  }
  return sum;
}

// An odd function at `x`, given its value at |x|. Close to zero it is x itself, as it is for NaN.
inline Float odd_function(const Float& x, const Float& of_magnitude) {
  return choose(abs(x) > 0x1p-13, flip_sign(of_magnitude, x.sign_bit()), x);
}

}  // namespace fluorite::math
