#pragma once

#include <string>
#include <vector>

#include "graph/node.h"

namespace fluorite {

// A Gradient names values in its attributes. Import appends them to its inputs, so that they are
// uses like any other.
struct GradientOperands {
  std::vector<ValueId> point;      // The node's own inputs: a value for each variable.
  std::vector<ValueId> variables;  // 'xs', then 'zs'.
  ValueId y = 0;

  static GradientOperands of(const Node& gradient);
  std::vector<std::optional<ValueId>> inputs() const;
};

// The names to append. None, for any other operator.
std::vector<std::string> names_in_attributes(const Node& node);

}  // namespace fluorite
