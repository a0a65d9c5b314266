#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/tensor.h"

namespace fluorite::test {

// Extents as a model declares them: "3", "batch" or "?".
using Dims = std::vector<std::string>;

// A model in ONNX's text syntax, from its graph alone: "name (inputs) => (outputs) { nodes }".
std::string model_text(std::string_view graph, int opset = 20);

// Writes the text of models that are too varied, or whose weights are too long, to spell out.
// Values are referred to by the names that the methods return.
class ModelBuilder {
 public:
  std::string input(std::string name, const Dims& dims, ElementType type = kFloat32);
  std::string constant(const Tensor& tensor);
  std::string integers(const std::vector<int64_t>& values);
  std::string integer(int64_t value);

  // `operation` includes the attributes: "Concat <axis = 1>".
  std::string node(std::string_view operation, const std::vector<std::string>& inputs);

  // Declares no extents: the compiler has to infer them.
  std::string output(std::string value, size_t rank, ElementType type = kFloat32);

  std::string text(int opset = 20) const;

 private:
  std::string declare_constant(std::string_view type, std::string_view values);

  std::vector<std::string> inputs_, outputs_, constants_, nodes_;
};

}  // namespace fluorite::test
