#include "compiler/verify/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/verify/elements.h"

namespace fluorite {
namespace {

double default_tolerance(DLDataType type) {
  return type.bits == 16 ? 2e-2 : type.bits == 32 ? 1e-4 : 1e-10;
}

double largest_finite(const std::vector<Number>& numbers) {
  double largest = 0;
  for (const Number& number : numbers) {
    const double* real = std::get_if<double>(&number);
    if (real && std::isfinite(*real)) largest = std::max(largest, std::abs(*real));
  }
  return largest;
}

// Infinite for any mismatch that rounding cannot explain.
double distance(const Number& a, const Number& b) {
  if (a == b) return 0;
  if (!std::holds_alternative<double>(a)) return HUGE_VAL;
  const double x = std::get<double>(a), y = std::get<double>(b);
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y) ? 0 : HUGE_VAL;
  return std::abs(x - y);
}

std::vector<int64_t> unravel(int64_t position, std::vector<int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    shape[axis] = std::exchange(position, position / shape[axis]) % shape[axis];
  }
  return shape;
}

std::string number_text(const Number& number, DLDataType type) {
  if (const double* real = std::get_if<double>(&number)) {
    return type.bits == 64 ? fmt::to_string(*real) : fmt::to_string(static_cast<float>(*real));
  }
  const int64_t whole = std::get<int64_t>(number);
  return type.code == kDLUInt ? fmt::to_string(static_cast<uint64_t>(whole))
                              : fmt::to_string(whole);
}

}  // namespace

std::optional<std::string> difference(const loader::Tensor& actual, const loader::Tensor& expected,
                                      std::optional<double> tolerance) {
  if (actual.shape != expected.shape) {
    return fmt::format("has the shape {}, not {}", actual.shape, expected.shape);
  }
  if (actual.bytes == expected.bytes) return std::nullopt;
  const std::vector<Number> got = elements_of(actual), wanted = elements_of(expected);
  const double allowed =
      tolerance.value_or(default_tolerance(expected.type)) * largest_finite(wanted);
  std::vector<double> distances(got.size());
  std::ranges::transform(got, wanted, distances.begin(), distance);
  const auto count = std::ranges::count_if(distances, [&](double d) { return d > allowed; });
  if (count == 0) return std::nullopt;

  const ptrdiff_t worst = std::ranges::max_element(distances) - distances.begin();
  return fmt::format("is {} at {}, not {}; {} of {} elements differ by more than {:.2g}",
                     number_text(got[worst], actual.type), unravel(worst, actual.shape),
                     number_text(wanted[worst], actual.type), count, got.size(), allowed);
}

}  // namespace fluorite
