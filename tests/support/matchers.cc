#include "support/matchers.h"

#include <fmt/ranges.h>
#include <fmt/std.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

namespace fluorite::test {
namespace {

// Says what is wrong with the element at an offset, if anything.
using ElementCheck = std::function<std::optional<std::string>(const Tensor&, int64_t)>;

class ElementwiseMatcher : public testing::MatcherInterface<const Tensor&> {
 public:
  ElementwiseMatcher(std::string relation, ElementType type, Shape shape, ElementCheck check)
      : relation_(std::move(relation)),
        type_(type),
        shape_(std::move(shape)),
        check_(std::move(check)) {}

  void DescribeTo(std::ostream* out) const override {
    *out << fmt::format("{} the expected {}{}", relation_, type_.onnx_name, shape_);
  }

  bool MatchAndExplain(const Tensor& actual, testing::MatchResultListener* why) const override {
    if (actual.type() != type_ || actual.shape() != shape_) {
      *why << "which has another type or shape";
      return false;
    }
    int64_t wrong = 0;
    for (int64_t offset = 0; offset < actual.size(); ++offset) {
      const std::optional<std::string> fault = check_(actual, offset);
      if (fault && wrong++ == 0) {
        *why << fmt::format("whose element {} {}", unravel(offset, shape_), *fault);
      }
    }
    if (wrong > 0) *why << fmt::format("; {} of {} differ", wrong, actual.size());
    return wrong == 0;
  }

 private:
  std::string relation_;
  ElementType type_;
  Shape shape_;
  ElementCheck check_;
};

std::string with_bytes(const Tensor& tensor, int64_t offset) {
  return fmt::format("{} (bytes {:02x})", tensor.value_text(offset),
                     fmt::join(tensor.bytes_at(offset), " "));
}

bool admits(Estimate expected, double actual) {
  if (std::isnan(expected.value)) return std::isnan(actual);
  return actual == expected.value || std::abs(actual - expected.value) <= expected.error;
}

}  // namespace

testing::Matcher<const Tensor&> BitEquals(Tensor expected) {
  const ElementType type = expected.type();
  const Shape shape = expected.shape();
  auto check = [expected = std::move(expected)](const Tensor& actual,
                                                int64_t offset) -> std::optional<std::string> {
    if (std::ranges::equal(actual.bytes_at(offset), expected.bytes_at(offset))) return std::nullopt;
    return fmt::format("is {}, not {}", with_bytes(actual, offset), with_bytes(expected, offset));
  };
  return testing::MakeMatcher(
      new ElementwiseMatcher("has the bits of", type, shape, std::move(check)));
}

testing::Matcher<const Tensor&> CloseTo(Estimates expected, ElementType type) {
  auto check = [elements = std::move(expected.elements)](
                   const Tensor& actual, int64_t offset) -> std::optional<std::string> {
    const Estimate& estimate = elements[offset];
    if (admits(estimate, actual.value(offset))) return std::nullopt;
    return fmt::format("is {}, not within {:.2g} of {}", actual.value_text(offset), estimate.error,
                       estimate.value);
  };
  return testing::MakeMatcher(
      new ElementwiseMatcher("is close to", type, expected.shape, std::move(check)));
}

testing::Matcher<const Tensor&> WithinEpsilons(double epsilons, const Tensor& expected) {
  if (!expected.type().is_float()) return BitEquals(expected);
  Estimates estimates = exactly(expected);
  for (Estimate& estimate : estimates.elements) {
    estimate = {estimate.value, epsilons * epsilon(expected.type()) * std::abs(estimate.value)};
  }
  return CloseTo(std::move(estimates), expected.type());
}

}  // namespace fluorite::test
