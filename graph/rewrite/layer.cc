#include "graph/rewrite/layer.h"

#include "graph/op_def.h"
#include "graph/ops/geometry.h"
#include "graph/ops/shape_rules.h"
#include "graph/rewrite/constants.h"

namespace fluorite {
namespace {

constexpr size_t kBias = 2;

// Zero for what is symbolic, which only a weight that is not a constant can be.
size_t size_from(const Shape& shape, size_t axis) {
  return product(slice(shape, axis)).constant().value_or(0);
}

std::optional<Layer> convolution_layer(const LinkedGraph& graph, const Node& node) {
  const Convention convention = find_operator(node)->geometry(graph.view(node)).convention;
  const Shape& weight = graph.input(node, 1).type.shape;
  Layer layer{.product = &node,
              .axis = convention.channels_last ? weight.size() - 1 : 1,
              .groups = convention.transposed ? static_cast<size_t>(convention.groups) : 1,
              .stride = size_from(weight, convention.transposed ? 2 : 1),
              .takes_bias = node.origin.op_type != "conv3d_transpose"};
  if (!convention.has_bias) return layer;
  if (!graph.input(node, kBias).data) return std::nullopt;
  layer.bias = reals(graph.input(node, kBias));
  return layer;
}

std::optional<Layer> matmul_layer(const LinkedGraph& graph, const Node& node) {
  const TensorType &left = graph.input(node, 0).type, &right = graph.input(node, 1).type;
  const size_t rank = graph.output(node).type.rank();
  if (graph.input(node, 1).data && right.rank() > 1)
    return Layer{.product = &node, .axis = rank - 1};
  if (!graph.input(node, 0).data || left.rank() < 2) return std::nullopt;
  return Layer{.product = &node,
               .weight = 0,
               .axis = rank - (right.rank() > 1 ? 2 : 1),
               .stride = size_from(left.shape, left.rank() - 1)};
}

std::optional<Layer> product_behind(const LinkedGraph& graph, ValueId result) {
  const Node* node = graph.sole_producer(result);
  std::optional<Layer> layer;
  if (node && !is_control(*node) && find_operator(*node)->geometry)
    layer = convolution_layer(graph, *node);
  if (node && node->origin.op_type == "MatMul") layer = matmul_layer(graph, *node);
  const TensorType& type = graph.type(result);
  if (!layer || !type.element.is_float()) return std::nullopt;
  layer->channels = type.shape[layer->axis].constant().value_or(0);
  return layer->channels > 0 ? layer : std::nullopt;
}

}  // namespace

std::optional<Layer> layer_behind(const LinkedGraph& graph, ValueId result) {
  const Node* add = graph.sole_producer(result, "Add");
  if (!add) return product_behind(graph, result);
  const size_t variable = graph.input(*add, 0).data ? 1 : 0;
  std::optional<Layer> layer = product_behind(graph, add->input(variable));
  if (!layer || layer->takes_bias) return std::nullopt;
  auto bias =
      per_channel(graph.input(*add, 1 - variable), graph.input(*add, variable).type, *layer);
  if (!bias) return std::nullopt;
  layer->bias = std::move(*bias);
  return layer;
}

std::optional<std::vector<double>> per_channel(const Value& operand, const TensorType& result,
                                               const Layer& layer) {
  if (!operand.data || operand.type.rank() > result.rank()) return std::nullopt;
  size_t axis = result.rank() - operand.type.rank();
  for (const Dim& extent : operand.type.shape) {
    if (extent != 1 && (axis != layer.axis || extent != result.shape[axis])) return std::nullopt;
    ++axis;
  }
  std::vector<double> numbers = reals(operand);
  numbers.resize(layer.channels, double{numbers.front()});
  return numbers;
}

}  // namespace fluorite
