// Activations, in forms that neither overflow nor cancel.

#include <cmath>
#include <numbers>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

template <Scalar (*kFunction)(const OpView&, const Scalar&)>
Scalar activation(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  return cast(x.type(), kFunction(op, as_real(x)));
}

Scalar relu_element(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  return max(x, like(x, 0));
}

// NaN takes neither branch of a comparison, so it passes through.
Scalar where_negative(const Scalar& x, const Scalar& replacement) {
  return select(x < like(x, 0), replacement, x);
}

Scalar leaky_relu(const OpView& op, const Scalar& x) {
  return where_negative(x, like(x, op.real("alpha", 0.01F)) * x);
}

TensorType prelu_type(const OpView& op) {
  require_broadcasts_to(op, 1, op.input_shape(0));
  return op.input_type(0);
}

Scalar prelu_element(const OpView& op, const Index& at) {
  const Scalar x = op.load(0, at);
  return where_negative(x, load_broadcast(op, 1, at) * x);
}

Scalar elu(const OpView& op, const Scalar& x) {
  return where_negative(x, like(x, op.real("alpha", 1)) * apply(Op::kExpm1, x));
}

Scalar selu(const OpView& op, const Scalar& x) {
  const Scalar alpha = like(x, op.real("alpha", 1.67326319F));
  return like(x, op.real("gamma", 1.05070102F)) * where_negative(x, alpha * apply(Op::kExpm1, x));
}

Scalar celu(const OpView& op, const Scalar& x) {
  const Scalar alpha = like(x, op.real("alpha", 1));
  return where_negative(x, alpha * apply(Op::kExpm1, x / alpha));
}

Scalar decay(const Scalar& x) { return apply(Op::kExp, -apply(Op::kAbs, x)); }

// 1 / (1 + exp(-x)) would overflow to zero while the true result is still representable.
Scalar logistic(const Scalar& x) {
  const Scalar small = decay(x);
  return select(x < like(x, 0), small, like(x, 1)) / (like(x, 1) + small);
}

Scalar sigmoid(const OpView& /*op*/, const Scalar& x) { return logistic(x); }

Scalar swish(const OpView& op, const Scalar& x) {
  return x * logistic(like(x, op.real("alpha", 1)) * x);
}

Scalar unit_ramp(const Scalar& x, double slope, double offset) {
  return min(max(like(x, slope) * x + like(x, offset), like(x, 0)), like(x, 1));
}

Scalar hard_sigmoid(const OpView& op, const Scalar& x) {
  return unit_ramp(x, op.real("alpha", 0.2F), op.real("beta", 0.5F));
}

Scalar hard_swish(const OpView& /*op*/, const Scalar& x) { return x * unit_ramp(x, 1.0 / 6, 0.5); }

Scalar softplus(const OpView& /*op*/, const Scalar& x) {
  return max(x, like(x, 0)) + apply(Op::kLog1p, decay(x));
}

Scalar softsign(const OpView& /*op*/, const Scalar& x) {
  return x / (like(x, 1) + apply(Op::kAbs, x));
}

Scalar mish(const OpView& op, const Scalar& x) { return x * apply(Op::kTanh, softplus(op, x)); }

Scalar gelu(const OpView& op, const Scalar& x) {
  if (op.choice("approximate", {"none", "tanh"}) == "none") {
    return like(x, 0.5) * x * (like(x, 1) + apply(Op::kErf, x * like(x, std::numbers::sqrt2 / 2)));
  }
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
  const double scale = 2 * std::sqrt(2 / std::numbers::pi);
  return x * logistic(x * (like(x, scale) + like(x, scale * 0.044715) * x * x));
}

Scalar thresholded_relu(const OpView& op, const Scalar& x) {
  return select(x > like(x, op.real("alpha", 1)), x, like(x, 0));
}

Scalar shrink(const OpView& op, const Scalar& x) {
  const double threshold = op.real("lambd", 0.5F);
  const Scalar bias = like(x, op.real("bias", 0));
  return select(x < like(x, -threshold), x + bias,
                select(x > like(x, threshold), x - bias, like(x, 0)));
}

constexpr OpDef kOps[] = {
    {.name = "Relu", .type = same_type, .lower = relu_element},
    {.name = "PRelu", .type = prelu_type, .lower = prelu_element},
    {.name = "LeakyRelu", .type = same_type, .lower = activation<leaky_relu>},
    {.name = "Elu", .type = same_type, .lower = activation<elu>},
    {.name = "Selu", .type = same_type, .lower = activation<selu>},
    {.name = "Celu", .type = same_type, .lower = activation<celu>},
    {.name = "Sigmoid", .type = same_type, .lower = activation<sigmoid>},
    {.name = "Swish", .type = same_type, .lower = activation<swish>},
    {.name = "HardSigmoid", .type = same_type, .lower = activation<hard_sigmoid>},
    {.name = "HardSwish", .type = same_type, .lower = activation<hard_swish>},
    {.name = "Softplus", .type = same_type, .lower = activation<softplus>},
    {.name = "Softsign", .type = same_type, .lower = activation<softsign>},
    {.name = "Mish", .type = same_type, .lower = activation<mish>},
    {.name = "Gelu", .type = same_type, .lower = activation<gelu>},
    {.name = "ThresholdedRelu", .type = same_type, .lower = activation<thresholded_relu>},
    {.name = "Shrink", .type = same_type, .lower = activation<shrink>},
};

}  // namespace

std::span<const OpDef> activation_ops() { return kOps; }

}  // namespace fluorite
