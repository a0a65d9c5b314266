// One step of an optimizer, over any number of tensors.

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// After these come all the tensors, then all their gradients, and then each kind of state. The
// outputs are the same without the gradients.
constexpr size_t kRate = 0, kCount = 1, kFirstTensor = 2;

// One element of a tensor, and all that goes with it.
struct Point {
  Scalar rate, count, x, gradient;
  std::vector<Scalar> states;
};

using Update = std::vector<Scalar> (*)(const OpView&, const Point&);

Scalar attribute(const OpView& op, const Point& in, std::string_view name, float fallback = 0) {
  return like(in.x, op.real(name, fallback));
}

Scalar is_first(const Point& in) { return apply(Op::kLessEqual, in.count, like(in.x, 0)); }

Scalar descend(const OpView& op, const Point& in, const Scalar& distance, const Scalar& squares) {
  return in.x - distance / (apply(Op::kSqrt, squares) + attribute(op, in, "epsilon", 1e-6F));
}

std::vector<Scalar> momentum(const OpView& op, const Point& in) {
  const Scalar alpha = attribute(op, in, "alpha");
  const Scalar beta = select(is_first(in), like(in.x, 1), attribute(op, in, "beta"));
  const Scalar velocity = alpha * in.states[0] + beta * in.gradient;
  const bool looks_ahead = op.choice("mode", {"standard", "nesterov"}) == "nesterov";
  return {in.x - in.rate * (looks_ahead ? in.gradient + alpha * velocity : velocity), velocity};
}

std::vector<Scalar> adagrad(const OpView& op, const Point& in) {
  const Scalar rate = in.rate / (like(in.x, 1) + in.count * attribute(op, in, "decay_factor"));
  const Scalar squares = in.states[0] + in.gradient * in.gradient;
  return {descend(op, in, rate * in.gradient, squares), squares};
}

std::vector<Scalar> adam(const OpView& op, const Point& in) {
  const Scalar one = like(in.x, 1);
  const Scalar alpha = attribute(op, in, "alpha", 0.9F), beta = attribute(op, in, "beta", 0.999F);
  const Scalar velocity = alpha * in.states[0] + (one - alpha) * in.gradient;
  const Scalar squares = beta * in.states[1] + (one - beta) * in.gradient * in.gradient;
  const auto warmed = [&](const Scalar& decay) { return one - apply(Op::kPow, decay, in.count); };
  const Scalar rate =
      select(is_first(in), in.rate, in.rate * apply(Op::kSqrt, warmed(beta)) / warmed(alpha));
  const Scalar shrinking = one - attribute(op, in, "norm_coefficient_post");
  return {shrinking * descend(op, in, rate * velocity, squares), velocity, squares};
}

template <size_t kStates>
std::vector<TensorType> update_types(const OpView& op) {
  const size_t tensors = op.output_count() / (1 + kStates);
  op.require(op.output_count() == tensors * (1 + kStates) &&
                 op.input_count() == kFirstTensor + tensors * (2 + kStates),
             {"it has {} inputs and {} outputs", {op.input_count(), op.output_count()}},
             "give each tensor its gradient and its state, and an output for all but the gradient");
  for (const size_t input : {kRate, kCount}) require_single_element(op, input);
  for (size_t k = 0; kFirstTensor + k < op.input_count(); ++k) {
    require_broadcasts_to(op, kFirstTensor + k, op.input_shape(kFirstTensor + k % tensors));
  }
  std::vector<TensorType> types;
  for (size_t k = 0; k < op.output_count(); ++k)
    types.push_back(op.input_type(kFirstTensor + k % tensors));
  return types;
}

template <size_t kStates, Update update>
std::vector<Stage> update_stages(const OpView& op, size_t output) {
  const size_t tensors = op.output_count() / (1 + kStates);
  const TensorType type = op.output_type(output);
  const auto load = [&](size_t kind) {
    const size_t input = kFirstTensor + kind * tensors + output % tensors;
    return cast(type.element, op.load(input, broadcast_index(op, op.input_shape(input), type.shape,
                                                             axes(type.rank()))));
  };
  Point in{.rate = cast(type.element, op.load_single(kRate)),
           .count = cast(type.element, op.load_single(kCount)),
           .x = load(0),
           .gradient = load(1)};
  in.gradient = attribute(op, in, "norm_coefficient") * in.x + in.gradient;
  for (size_t k = 0; k < kStates; ++k) in.states.push_back(load(2 + k));
  return {op.fill(output, type.shape, update(op, in)[output / tensors])};
}

template <size_t kStates, Update update>
constexpr OpDef optimizer(std::string_view name) {
  return {.domain = "ai.onnx.preview.training",
          .name = name,
          .type = update_types<kStates>,
          .lower = update_stages<kStates, update>};
}

constexpr OpDef kOps[] = {
    optimizer<1, adagrad>("Adagrad"),
    optimizer<2, adam>("Adam"),
    optimizer<1, momentum>("Momentum"),
};

}  // namespace

std::span<const OpDef> optimizer_ops() { return kOps; }

}  // namespace fluorite
