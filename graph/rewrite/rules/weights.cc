// Folds what scales and shifts each channel of a layer into the layer's weights and bias.

#include <algorithm>
#include <cmath>

#include "graph/rewrite/constants.h"
#include "graph/rewrite/layer.h"
#include "graph/rewrite/rules/families.h"
#include "ir/number.h"

namespace fluorite {
namespace {

// Scaling before the sum instead of after it could overflow terms that would have cancelled. This
// leaves that to terms within a factor of a million of overflowing anyway.
constexpr double kMaxScale = 0x1p20;

// (x - center) * scale + shift, for one channel.
struct Affine {
  double center = 0, scale = 1, shift = 0;
};

std::optional<Tensor> scaled_weight(const Value& weight, const Layer& layer,
                                    const std::vector<Affine>& maps) {
  std::vector<double> elements = reals(weight);
  for (size_t k = 0; k < elements.size(); ++k) {
    const double scale = maps[layer.channel_of(k, elements.size())].scale;
    const bool has_zero_factor = elements[k] == 0 || scale == 0;
    elements[k] *= scale;
    if (has_zero_factor ? elements[k] != 0 : !rounds_well(elements[k], weight.type.element)) {
      return std::nullopt;
    }
  }
  return real_tensor(weight.type.element, as_tensor(weight).shape, elements);
}

std::vector<double> mapped_bias(const Layer& layer, const std::vector<Affine>& maps) {
  std::vector<double> bias = layer.bias;
  bias.resize(layer.channels);
  for (size_t k = 0; k < bias.size(); ++k) {
    bias[k] = (bias[k] - maps[k].center) * maps[k].scale + maps[k].shift;
  }
  return bias;
}

void set_bias(Node& convolution, ValueId bias) {
  if (convolution.origin.op_type == "conv2d_transpose") {
    convolution.origin.op_type = "conv2d_transpose_bias";
    convolution.inputs.insert(convolution.inputs.begin() + 2, bias);
    return;
  }
  convolution.inputs.resize(std::max<size_t>(convolution.inputs.size(), 3));
  convolution.inputs[2] = bias;
}

ValueId add_with_bias(Patch& patch, Node product, const Layer& layer, const TensorType& result,
                      const std::vector<double>& bias) {
  const bool is_zero = std::ranges::count(bias, 0.0) == std::ssize(bias);
  if (is_zero && layer.bias.empty()) return patch.add_copy(std::move(product));
  Integers shape = {std::ssize(bias)};
  if (!layer.takes_bias) shape.resize(result.rank() - layer.axis, 1);
  const ValueId constant = patch.constant(real_tensor(result.element, shape, bias));
  if (!layer.takes_bias) return patch.add("Add", {patch.add_copy(std::move(product)), constant});
  set_bias(product, constant);
  return patch.add_copy(std::move(product));
}

Rewrite fold(const LinkedGraph& graph, const Node& root, const Layer& layer,
             const std::vector<Affine>& maps) {
  const TensorType& result = graph.output(root).type;
  const std::vector<double> bias = mapped_bias(layer, maps);
  const auto is_sound = [&](double x) {
    const bool is_exact = std::isfinite(x) && convert(x, result.element) == Number(x);
    return is_exact || rounds_well(x, result.element);
  };
  if (!std::ranges::all_of(bias, is_sound)) return NoMatch{"a bias would not be finite and normal"};

  Patch patch(graph, root);
  Node product = *layer.product;
  if (std::ranges::count(maps, 1.0, &Affine::scale) != std::ssize(maps)) {
    const ValueId id = product.input(layer.weight);
    const Value& weight = graph.value(id);
    if (!weight.data) return NoMatch{"the weight is not a constant"};
    if (graph.use_count(id) > 1 && weight.data->size() > kMaxFoldedBytes) {
      return NoMatch{"the weight is large and shared"};
    }
    const auto is_moderate = [](const Affine& map) { return std::abs(map.scale) <= kMaxScale; };
    if (!std::ranges::all_of(maps, is_moderate)) return NoMatch{"a scale could overflow the sum"};
    const std::optional<Tensor> scaled = scaled_weight(weight, layer, maps);
    if (!scaled) return NoMatch{"a weight would not be finite and normal"};
    product.inputs[layer.weight] = patch.constant(*scaled, weight.name);
  } else if (!layer.takes_bias && layer.bias.empty()) {
    return NoMatch{};  // The result would be an Add again.
  }
  const ValueId folded = add_with_bias(patch, std::move(product), layer, result, bias);
  return std::move(patch).giving(folded);
}

Rewrite fold_batch_norm(const LinkedGraph& graph, const Node& norm) {
  const std::optional<Layer> layer = layer_behind(graph, norm.input(0));
  if (!layer) return NoMatch{};
  if (graph.view(norm).flag("training_mode")) return NoMatch{"it is in training mode"};
  if (layer->axis != 1) return NoMatch{"it normalizes another axis than the layer's channels"};
  std::vector<std::vector<double>> statistics;
  for (size_t k = 1; k < norm.inputs.size(); ++k) {
    const Value& operand = graph.input(norm, k);
    if (!operand.data || operand.type.rank() != 1) {
      return NoMatch{"its statistics are not one constant for each channel"};
    }
    statistics.push_back(reals(operand));
  }
  enum : uint8_t { kScale, kShift, kMean, kVariance };
  const double epsilon = graph.view(norm).real("epsilon", 1e-5F);
  std::vector<Affine> maps;
  for (size_t k = 0; k < layer->channels; ++k) {
    maps.push_back({.center = statistics[kMean][k],
                    .scale = statistics[kScale][k] / std::sqrt(statistics[kVariance][k] + epsilon),
                    .shift = statistics[kShift][k]});
  }
  return fold(graph, norm, *layer, maps);
}

Affine as_affine(const std::string& op_type, double constant, bool is_first) {
  if (op_type == "Mul") return {.scale = constant};
  if (op_type == "Div") return {.scale = 1 / constant};
  if (op_type == "Add") return {.shift = constant};
  return is_first ? Affine{.scale = -1, .shift = constant} : Affine{.shift = -constant};
}

Rewrite fold_arithmetic(const LinkedGraph& graph, const Node& node) {
  const std::string& op_type = node.origin.op_type;
  const size_t constant = graph.input(node, 1).data || op_type == "Div" ? 1 : 0;
  if (!graph.input(node, constant).data) return NoMatch{};
  const ValueId variable = node.input(1 - constant);
  const std::optional<Layer> layer = layer_behind(graph, variable);
  if (!layer) return NoMatch{};
  const auto numbers = per_channel(graph.input(node, constant), graph.type(variable), *layer);
  if (!numbers) return NoMatch{"the constant is not one number for each channel"};
  std::vector<Affine> maps;
  for (const double number : *numbers) {
    if (!std::isfinite(number)) return NoMatch{"the constant is not finite"};
    maps.push_back(as_affine(op_type, number, constant == 0));
  }
  return fold(graph, node, *layer, maps);
}

constexpr Rule kRules[] = {
    {.name = "fold_batch_norm", .root = "BatchNormalization", .propose = fold_batch_norm},
    {.name = "fold_scale", .root = "Mul", .propose = fold_arithmetic},
    {.name = "fold_scale", .root = "Div", .propose = fold_arithmetic},
    {.name = "fold_bias", .root = "Add", .propose = fold_arithmetic},
    {.name = "fold_bias", .root = "Sub", .propose = fold_arithmetic},
};

}  // namespace

std::span<const Rule> weight_rules() { return kRules; }

}  // namespace fluorite
