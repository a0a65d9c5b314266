#include "graph/rewrite/constants.h"

#include <cmath>
#include <limits>

#include "graph/contents.h"
#include "graph/shapes.h"
#include "ir/number.h"

namespace fluorite {
namespace {

size_t count(const Data& data, DType type) { return data->size() / type.bytes(); }

bool all_equal(const Data& data, DType type, double number) {
  const Number wanted = convert(number, type);
  for (size_t k = 0; k < count(data, type); ++k) {
    if (read_number(*data, type, k) != wanted) return false;
  }
  return true;
}

template <typename T>
Tensor make_tensor(DType type, Integers shape, std::span<const T> elements) {
  std::vector<std::byte> bytes;
  bytes.reserve(elements.size() * type.bytes());
  for (const T element : elements) append_number(bytes, type, convert(element, type));
  return {type, std::move(shape), std::make_shared<const std::vector<std::byte>>(std::move(bytes))};
}

double least_normal(DType type) {
  if (type == kFloat16) return 0x1p-14;
  return type == kFloat64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

}  // namespace

std::vector<double> reals(const Value& value) {
  const DType type = value.type.element;
  std::vector<double> elements(count(value.data, type));
  for (size_t k = 0; k < elements.size(); ++k) {
    elements[k] = std::get<double>(convert(read_number(*value.data, type, k), kFloat64, type));
  }
  return elements;
}

Tensor real_tensor(DType type, Integers shape, std::span<const double> elements) {
  return make_tensor(type, std::move(shape), elements);
}

Tensor integer_tensor(Integers shape, std::span<const int64_t> elements) {
  return make_tensor(kInt64, std::move(shape), elements);
}

std::optional<Value> evaluate_on(Node node, std::vector<Value> operands, int64_t max_size) {
  Graph graph{.values = std::move(operands)};
  node.inputs.clear();
  for (ValueId id = 0; id < graph.values.size(); ++id) node.inputs.emplace_back(id);
  node.outputs = {graph.values.size()};
  graph.values.emplace_back();
  infer_node(graph, node, [&](Guard guard) { graph.require(std::move(guard)); });
  Value result = graph.values.back();
  if (result.type.static_size() > max_size) return std::nullopt;
  if (!result.data) result = evaluate_output(graph, node, 0, max_size);
  return result.data ? std::optional(result) : std::nullopt;
}

bool is_filled_with(const LinkedGraph& graph, ValueId id, double number) {
  if (const Node* expand = graph.producer(id, "Expand")) id = expand->input(0);
  if (const Value& value = graph.value(id); value.data) {
    return all_equal(value.data, value.type.element, number);
  }
  const Node* fill = graph.producer(id, "ConstantOfShape");
  if (!fill) return false;
  const std::optional<Tensor> element = graph.view(*fill).attribute<Tensor>("value");
  return element ? all_equal(element->data, element->type, number) : number == 0;
}

bool rounds_well(double exact, DType type) {
  const double rounded = std::get<double>(convert(exact, type));
  return std::isfinite(rounded) && std::abs(rounded) >= least_normal(type);
}

}  // namespace fluorite
