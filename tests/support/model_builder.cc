#include "support/model_builder.h"

#include <fmt/ranges.h>

#include <bit>

namespace fluorite::test {
namespace {

template <class Extents>
std::string tensor_type(ElementType type, const Extents& extents) {
  if (extents.empty()) return std::string(type.onnx_name);
  return fmt::format("{}[{}]", type.onnx_name, fmt::join(extents, ", "));
}

// ONNX's text spells a float16 by its bits.
std::string element_text(const Tensor& tensor, int64_t offset) {
  if (tensor.type() != kFloat16) return tensor.value_text(offset);
  return fmt::to_string(std::bit_cast<uint16_t>(static_cast<_Float16>(tensor.value(offset))));
}

}  // namespace

std::string model_text(std::string_view graph, int opset) {
  return fmt::format("<ir_version: 10, opset_import: [\"\" : {}]>\n{}\n", opset, graph);
}

std::string ModelBuilder::input(std::string name, const Dims& dims, ElementType type) {
  inputs_.push_back(fmt::format("{} {}", tensor_type(type, dims), name));
  return name;
}

std::string ModelBuilder::constant(const Tensor& tensor) {
  std::string values;
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    values += (offset ? ", " : "") + element_text(tensor, offset);
  }
  return declare_constant(tensor_type(tensor.type(), tensor.shape()), values);
}

std::string ModelBuilder::integers(const std::vector<int64_t>& values) {
  return declare_constant(tensor_type(kInt64, Shape{std::ssize(values)}),
                          fmt::to_string(fmt::join(values, ", ")));
}

std::string ModelBuilder::integer(int64_t value) {
  return declare_constant(kInt64.onnx_name, fmt::to_string(value));
}

std::string ModelBuilder::declare_constant(std::string_view type, std::string_view values) {
  const std::string name = fmt::format("c{}", constants_.size());
  constants_.push_back(fmt::format("{} {} = {{{}}}", type, name, values));
  return name;
}

std::string ModelBuilder::node(std::string_view operation, const std::vector<std::string>& inputs) {
  const std::string name = fmt::format("v{}", nodes_.size());
  nodes_.push_back(
      fmt::format("[make_{0}] {0} = {1} ({2})", name, operation, fmt::join(inputs, ", ")));
  return name;
}

std::string ModelBuilder::output(std::string value, size_t rank, ElementType type) {
  outputs_.push_back(fmt::format("{} {}", tensor_type(type, Dims(rank, "?")), value));
  return value;
}

std::string ModelBuilder::text(int opset) const {
  const std::string constants =
      constants_.empty() ? "" : fmt::format("  <{}>\n", fmt::join(constants_, ",\n   "));
  return model_text(fmt::format("model ({}) => ({})\n{}{{\n  {}\n}}", fmt::join(inputs_, ", "),
                                fmt::join(outputs_, ", "), constants, fmt::join(nodes_, "\n  ")),
                    opset);
}

}  // namespace fluorite::test
