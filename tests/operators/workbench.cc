#include "workbench.h"

#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "support/model.h"

namespace fluorite::test {
namespace {

constexpr int kOpsetWithEveryOperator = 24;

double smallest_normal(ElementType type) {
  if (type == kFloat16) return 0x1p-14;
  return type == kFloat32 ? 0x1p-126 : 0x1p-1022;
}

}  // namespace

void Workbench::expect(const std::string& operation, const std::vector<std::string>& inputs,
                       Oracle oracle) {
  // The compiler takes no notice of an output's declared type.
  expectations_.push_back({.label = fmt::format("{}({})", operation, fmt::join(inputs, ", ")),
                           .output = output(node(operation, inputs), 0),
                           .oracle = std::move(oracle)});
}

void Workbench::check(Target target, const std::vector<Tensors>& runs) const {
  Model model(text(kOpsetWithEveryOperator), target);
  for (const Tensors& inputs : runs) {
    const Tensors outputs = model.run(inputs);
    for (const auto& [label, output, oracle] : expectations_) {
      EXPECT_THAT(outputs.at(output), oracle(inputs))
          << label << " of " << testing::PrintToString(inputs);
    }
  }
}

std::vector<double> special_floats(ElementType type) {
  const double tiny = smallest_normal(type);
  const double largest = (4 - 2 * epsilon(type)) / tiny;
  std::vector<double> values = {std::numeric_limits<double>::quiet_NaN()};
  for (const double size : {0.0, tiny / 8, tiny, 1e-4, 0.5, 1.0, 1.5, 2.5, 3.0, 20.0, 88.0, 100.0,
                            1000.0, 60000.0, largest, std::numeric_limits<double>::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

Estimate rounded(double exact, ElementType type, double epsilons) {
  const double stored = Tensor(type, {}, {exact}).value(0);
  if (epsilons == 0 || std::isinf(stored)) return stored;
  return {exact, epsilons * epsilon(type) * std::abs(exact) + smallest_normal(type)};
}

}  // namespace fluorite::test
