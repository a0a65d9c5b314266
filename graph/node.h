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

  // Of one that is not left out.
  ValueId input(size_t k) const { return inputs.at(k).value(); }
  ValueId output(size_t k = 0) const { return outputs.at(k).value(); }
};

// The subject of an Error: "node 'up1' (ConvTranspose, opset 17)".
std::string describe(const Node& node);

}  // namespace fluorite
