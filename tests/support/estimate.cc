#include "support/estimate.h"

#include <algorithm>
#include <cmath>

namespace fluorite::test {
namespace {

// An exponential good to two epsilons, then an addition and a division.
constexpr double kTranscendentalEpsilons = 4;

Estimate rounded(double value, double inherited_error, double epsilons = 1) {
  return {value, inherited_error + epsilons * epsilon(kFloat32) * std::abs(value)};
}

}  // namespace

Estimate::Estimate(double value, double error)
    : value(value), error(std::isfinite(value) ? error : 0) {}

Estimates exactly(const Tensor& tensor) {
  Estimates result{.shape = tensor.shape()};
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    result.elements.emplace_back(tensor.value(offset));
  }
  return result;
}

double epsilon(ElementType type) {
  return type == kFloat64 ? 0x1p-52 : type == kFloat32 ? 0x1p-23 : 0x1p-10;
}

Estimate operator+(Estimate a, Estimate b) { return rounded(a.value + b.value, a.error + b.error); }

Estimate operator-(Estimate a, Estimate b) { return a + Estimate(-b.value, b.error); }

Estimate operator*(Estimate a, Estimate b) {
  return rounded(a.value * b.value, a.error * std::abs(b.value) + b.error * std::abs(a.value));
}

Estimate operator/(Estimate a, Estimate b) {
  const double quotient = a.value / b.value;
  return rounded(quotient, (a.error + b.error * std::abs(quotient)) / std::abs(b.value));
}

Estimate sqrt(Estimate x) {
  const double root = std::sqrt(x.value);
  return rounded(root, std::sqrt(x.value + x.error) - root);
}

Estimate clip(Estimate x, double least, double most) {
  return {std::isnan(x.value) ? x.value : std::clamp(x.value, least, most), x.error};
}

Estimate relu(Estimate x) { return clip(x, 0, INFINITY); }

// Rounding may put x on the other side of zero, so its error is not scaled by the slope.
Estimate leaky_relu(Estimate x, float slope) {
  return rounded(x.value < 0 ? slope * x.value : x.value, x.error);
}

Estimate sigmoid(Estimate x) {
  constexpr double kSteepestSlope = 0.25;
  // An exponential rounds x / ln 2, which costs the lower tail another epsilon per unit of x. Below
  // -104 the result is zero.
  const double epsilons = kTranscendentalEpsilons + std::clamp(-x.value, 0.0, 104.0);
  return rounded(1 / (1 + std::exp(-x.value)), kSteepestSlope * x.error, epsilons);
}

Estimate tanh(Estimate x) { return rounded(std::tanh(x.value), x.error, kTranscendentalEpsilons); }

void DotProduct::add(Estimate x, double weight) {
  sum_ += x.value * weight;
  magnitude_ += std::abs(x.value * weight);
  inherited_error_ += x.error * std::abs(weight);
  ++terms_;
}

// The worst case for n terms is n/2 epsilons of their magnitude. Roundings of random data add up
// like a random walk, so 2 sqrt(n) is as safe, and far tighter for long sums.
Estimate DotProduct::total(ElementType type) const {
  return {sum_, inherited_error_ + 2 * std::sqrt(terms_) * epsilon(type) * magnitude_};
}

}  // namespace fluorite::test
