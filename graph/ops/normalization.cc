#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum BatchNormInput : uint8_t { kData, kScale, kBias, kMean, kVariance };

// The entries of the data's shape or index that the statistics vary along. A vector has one
// channel.
Shape per_channel(const OpView& op, const Shape& entries, const Dim& single_channel) {
  if (entries.size() < 2) return {single_channel};
  return op.flag("spatial", true) ? Shape{entries[1]} : slice(entries, 1);
}

TensorType batch_norm_type(const OpView& op) {
  bool is_training = op.flag("training_mode");
  for (size_t output = 1; output < op.output_count(); ++output)
    is_training |= op.has_output(output);
  if (is_training) {
    op.reject({.cause = "it is in training mode", .remedy = "export the model in evaluation mode"});
  }
  const Shape channels = per_channel(op, op.input_shape(kData), 1);
  for (const size_t input : {kScale, kBias, kMean, kVariance}) require_shape(op, input, channels);
  return op.input_type(kData);
}

Scalar batch_norm_element(const OpView& op, const Index& at) {
  const Scalar x = widen(op.load(kData, at));
  const auto load = [&](size_t input, const Index& index) {
    return cast(x.type(), op.load(input, index));
  };
  const Shape channels = op.input_shape(kScale);
  const Index each = axes(channels.size());
  const Scalar deviation =
      apply(Op::kSqrt, load(kVariance, each) + like(x, op.real("epsilon", 1e-5F)));

  const Index channel = per_channel(op, at, 0);
  const Scalar factor = op.precompute(channels, load(kScale, each) / deviation, channel);
  // Folding the mean into the bias would cancel where it is large beside the deviation.
  const Scalar scaled = (x - load(kMean, channel)) * factor;
  return cast(op.output_type().element, scaled + load(kBias, channel));
}

constexpr OpDef kOps[] = {
    {.name = "BatchNormalization", .type = batch_norm_type, .lower = batch_norm_element},
};

}  // namespace

std::span<const OpDef> normalization_ops() { return kOps; }

}  // namespace fluorite
