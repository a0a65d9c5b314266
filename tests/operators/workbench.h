#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/matchers.h"
#include "support/model_builder.h"
#include "support/target.h"

namespace fluorite::test {

// Many operators in one model, each with its own oracle, so that they share one compilation.
class Workbench : public ModelBuilder {
 public:
  using Oracle = std::function<testing::Matcher<const Tensor&>(const Tensors& inputs)>;

  // Adds a node, whose result must match what `oracle` makes of the model's inputs.
  void expect(const std::string& operation, const std::vector<std::string>& inputs, Oracle oracle);

  void check(Target target, const std::vector<Tensors>& runs) const;

 private:
  struct Expectation {
    std::string label, output;
    Oracle oracle;
  };
  std::vector<Expectation> expectations_;
};

// Zeros, infinities, NaN, the ends of the type's ranges, and where functions overflow or round.
std::vector<double> special_floats(ElementType type);

// Allows a function with a relative error of `epsilons` to lose what lies below the normal range.
Estimate rounded(double exact, ElementType type, double epsilons);

}  // namespace fluorite::test
