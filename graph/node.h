#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.h"

namespace fluorite {

// An index into a graph's values.
using ValueId = size_t;

// A tensor written out in the model.
struct Tensor {
  DType type;
  std::vector<int64_t> shape;
  Data data;
};

using Attribute = std::variant<int64_t, double, std::string, Tensor, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>>;

struct Node {
  Origin origin;
  std::string domain;  // Empty for ONNX's own operators.
  int opset = 0;       // The version of `domain` that the model imports.
  std::vector<std::optional<ValueId>> inputs, outputs;  // An optional one may be left out.
  std::map<std::string, Attribute, std::less<>> attributes;
};

// The subject of an Error: "node 'up1' (ConvTranspose, opset 17)".
std::string describe(const Node& node);

}  // namespace fluorite
