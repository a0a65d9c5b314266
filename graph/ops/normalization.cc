// ONNX defines several of these by function bodies that take a variance as E[x^2] - E[x]^2, which
// cancels where the mean is large beside the deviation. Here the mean is taken off first.

#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/reducer.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum Operand : uint8_t { kData, kScale, kBias, kMean, kVariance };

Scalar inverse_deviation(const OpView& op, const Scalar& variance) {
  return like(variance, 1) / apply(Op::kSqrt, variance + like(variance, op.real("epsilon", 1e-5F)));
}

// The statistics of each group of elements that a Reducer takes together.
class Moments {
 public:
  explicit Moments(const Reducer& groups)
      : groups_(groups),
        average_(groups.average(groups.input().type())),
        mean_(groups.reduce(Op::kAdd, groups.input(), average_)) {}

  const Scalar& mean() const { return mean_; }
  Scalar centered() const { return groups_.input() - mean_; }

  // Some function of the variance, computed once for each group.
  template <typename Function>
  Scalar of_variance(const Function& function) const {
    const Scalar difference = centered();
    return groups_.reduce(Op::kAdd, difference * difference, function(average_));
  }
  Scalar factor(const OpView& op) const {
    return of_variance([&](const Scalar& variance) { return inverse_deviation(op, variance); });
  }

 private:
  const Reducer& groups_;
  Scalar average_, mean_;
};

Scalar load_like(const OpView& op, const Scalar& other, size_t input, const Index& at) {
  return cast(other.type(), op.load(input, at));
}

Scalar normalize_channel(const OpView& op, const Moments& moments, const Index& channel) {
  const Scalar normal = moments.centered() * moments.factor(op);
  return normal * load_like(op, normal, kScale, channel) + load_like(op, normal, kBias, channel);
}

// The entries of the data's shape or index that the statistics vary along. A vector has one
// channel.
Shape per_channel(const OpView& op, const Shape& entries, const Dim& single_channel) {
  if (entries.size() < 2) return {single_channel};
  return op.flag("spatial", true) ? Shape{entries[1]} : slice(entries, 1);
}

std::vector<TensorType> batch_norm_types(const OpView& op) {
  const bool is_training = op.flag("training_mode");
  for (size_t output = 1; output < op.output_count(); ++output) {
    op.require(is_training || !op.has_output(output), {"it has the outputs of training mode"},
               "export the model in evaluation mode, or set 'training_mode' in opset 14 or later");
  }
  const Shape channels = per_channel(op, op.input_shape(kData), 1);
  for (const size_t input : {kScale, kBias, kMean, kVariance}) require_shape(op, input, channels);
  return {op.input_type(kData), op.input_type(kMean), op.input_type(kVariance)};
}

Stage batch_norm_inference(const OpView& op) {
  const Shape shape = op.input_shape(kData), channels = op.input_shape(kScale);
  const Index at = axes(shape.size()), each = axes(channels.size());
  const Scalar x = widen(op.load(kData, at));
  const Scalar deviation =
      apply(Op::kSqrt, load_like(op, x, kVariance, each) + like(x, op.real("epsilon", 1e-5F)));

  const Index channel = per_channel(op, at, 0);
  const Scalar factor =
      op.precompute(channels, load_like(op, x, kScale, each) / deviation, channel);
  // Folding the mean into the bias would cancel where it is large beside the deviation.
  const Scalar scaled = (x - load_like(op, x, kMean, channel)) * factor;
  return op.fill(0, shape,
                 cast(op.output_type().element, scaled + load_like(op, x, kBias, channel)));
}

Stage batch_norm_training(const OpView& op, size_t output) {
  const size_t rank = op.input_type(kData).rank();
  Axes across = axes_from(0, rank);
  std::erase(across, 1);
  const Reducer channels(op, across);
  const Moments moments(channels);
  const Index channel = per_channel(op, axes(rank), 0);
  if (output == 0) return channels.fill_elements(0, normalize_channel(op, moments, channel));

  const Scalar now = output == 1 ? moments.mean() : moments.of_variance(std::identity());
  const Scalar before = load_like(op, now, output == 1 ? kMean : kVariance, channel);
  const double momentum = op.real("momentum", 0.9F);
  return channels.fill_results(output,
                               before * like(now, momentum) + now * like(now, 1 - momentum));
}

std::vector<Stage> batch_norm(const OpView& op, size_t output) {
  return {op.flag("training_mode") ? batch_norm_training(op, output) : batch_norm_inference(op)};
}

TensorType scaled_channels_type(const OpView& op) {
  const Shape shape = op.input_shape(kData);
  op.require(shape.size() >= 2, {"its input has the shape {}", {shape}},
             "give it a batch and a channel axis");
  for (const size_t input : {kScale, kBias}) require_shape(op, input, {shape[1]});
  return op.input_type(kData);
}

std::vector<Stage> instance_norm(const OpView& op, size_t output) {
  const Reducer instances(op, axes_from(2, op.input_type(kData).rank()));
  return {
      instances.fill_elements(output, normalize_channel(op, Moments(instances), {Dim::axis(1)}))};
}

TensorType group_norm_type(const OpView& op) {
  const TensorType type = scaled_channels_type(op);
  const int64_t count = op.integer("num_groups", 0);
  op.require(count > 0 ? equal(floor_mod(type.shape[1], count), 0) : 0,
             {"{} channels do not make {} equal groups", {type.shape[1], Dim(count)}},
             "make 'num_groups' a divisor of the number of channels");
  return type;
}

std::vector<Stage> group_norm(const OpView& op, size_t output) {
  const Shape shape = op.input_shape(kData);
  const Dim count = op.integer("num_groups", 0), size = op.simplify(floor_div(shape[1], count));
  const Reducer groups(op, join({{shape[0], count, size}, slice(shape, 2)}),
                       axes_from(2, shape.size() + 1));
  const Index channel = {Dim::axis(1) * size + Dim::axis(2)};
  return {groups.fill_elements(output, normalize_channel(op, Moments(groups), channel))};
}

Reducer layers_of(const OpView& op) {
  const size_t rank = op.input_type(kData).rank();
  return {op, axes_from(op.axis(op.integer("axis", -1), rank), rank)};
}

std::vector<TensorType> layer_norm_types(const OpView& op) {
  const TensorType type = op.input_type(kData);
  require_broadcasts_to(op, kScale, type.shape);
  if (op.has_input(kBias)) require_broadcasts_to(op, kBias, type.shape);
  const TensorType statistic = {
      element_type(op.integer("stash_type", element_code(kFloat32)), describe(op.node())),
      layers_of(op).result(/*keeps_ones=*/true)};
  return {type, statistic, statistic};
}

std::vector<Stage> layer_norm(const OpView& op, size_t output) {
  const Reducer layers = layers_of(op);
  const Moments moments(layers);
  if (output == 1) return {layers.fill_results(output, moments.mean())};
  if (output == 2) return {layers.fill_results(output, moments.factor(op))};

  const auto load = [&](size_t input) {
    const Shape& whole = layers.shape();
    return widen(
        op.load(input, broadcast_index(op, op.input_shape(input), whole, axes(whole.size()))));
  };
  const Scalar scaled = moments.centered() * moments.factor(op) * load(kScale);
  return {layers.fill_elements(output, op.has_input(kBias) ? scaled + load(kBias) : scaled)};
}

Reducer listed_axes(const OpView& op) {
  const Integers listed = op.attribute<Integers>("axes").value_or(Integers{0, 2, 3});
  const size_t rank = op.input_type(kData).rank();
  return {op, listed.empty() ? axes_from(0, rank) : op.distinct_axes(listed, rank)};
}

Reducer one_axis(const OpView& op) {
  const int64_t order = op.integer("p", 2);
  op.require(order == 1 || order == 2, {"'p' is {}", {Dim(order)}}, "make it 1 or 2");
  return {op, {op.axis(op.integer("axis", -1), op.input_type(kData).rank())}};
}

template <Reducer (*groups)(const OpView&)>
TensorType normalized_type(const OpView& op) {
  return {op.input_type(kData).element, groups(op).shape()};
}

std::vector<Stage> mean_variance_norm(const OpView& op, size_t output) {
  const Reducer groups = listed_axes(op);
  const Moments moments(groups);
  const Scalar deviation = moments.of_variance(
      [](const Scalar& variance) { return apply(Op::kSqrt, variance) + like(variance, 1e-9F); });
  return {groups.fill_elements(output, moments.centered() / deviation)};
}

std::vector<Stage> lp_norm(const OpView& op, size_t output) {
  const Reducer groups = one_axis(op);
  const Scalar x = groups.input(), zero = like(x, 0);
  const Scalar norm =
      op.integer("p", 2) == 1
          ? groups.reduce(Op::kAdd, apply(Op::kAbs, x))
          : groups.reduce(Op::kAdd, x * x, apply(Op::kSqrt, Scalar::reduced(x.type())));
  return {groups.fill_elements(output, select(apply(Op::kEqual, norm, zero), zero, x / norm))};
}

constexpr OpDef kOps[] = {
    {.name = "BatchNormalization", .type = batch_norm_types, .lower = batch_norm},
    {.name = "GroupNormalization", .type = group_norm_type, .lower = group_norm},
    {.name = "InstanceNormalization", .type = scaled_channels_type, .lower = instance_norm},
    {.name = "LayerNormalization", .type = layer_norm_types, .lower = layer_norm},
    {.name = "LpNormalization", .type = normalized_type<one_axis>, .lower = lp_norm},
    {.name = "MeanVarianceNormalization",
     .type = normalized_type<listed_axes>,
     .lower = mean_variance_norm},
};

}  // namespace

std::span<const OpDef> normalization_ops() { return kOps; }

}  // namespace fluorite
