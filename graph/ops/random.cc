// Random operators. An element is a hash of the run's key, its node, the iterations of the loops
// round it, and its position, so it is the same on any target and under any schedule.

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "graph/host.h"
#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/ordering.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

Scalar word(uint64_t bits) { return Scalar::constant(kUInt64, std::bit_cast<int64_t>(bits)); }

// Number `counter` of the SplitMix64 sequence that starts from `key`.
Scalar split_mix(const Scalar& key, const Dim& counter) {
  const auto fold = [](const Scalar& x, uint64_t shift) {
    return apply(Op::kXor, x, apply(Op::kShiftRight, x, word(shift)));
  };
  const Scalar state = key + cast(kUInt64, Scalar::of(counter)) * word(0x9E3779B97F4A7C15);
  return fold(fold(fold(state, 30) * word(0xBF58476D1CE4E5B9), 27) * word(0x94D049BB133111EB), 31);
}

// In [0, 1). A node's draws are independent if they have different numbers.
Scalar unit_draw(const OpView& op, DType type, const Index& at, int64_t draw = 0) {
  const std::optional<double> seed = op.attribute<double>("seed");
  const uint64_t node = seed ? ~std::bit_cast<uint64_t>(*seed) : op.node().output();
  Scalar key = split_mix(split_mix(cast(kUInt64, Scalar::of(random_key())), 0) + word(node), draw);
  for (const Dim& iteration : op.host().loop_counters()) key = split_mix(key, iteration);

  const Dim position = Access{.shape = op.output_type().shape, .index = at}.address();
  const int digits =
      type == kFloat64 ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
  const Scalar bits =
      apply(Op::kShiftRight, split_mix(op.precompute({}, key, {}), position), word(64 - digits));
  const Scalar whole = cast(type, cast(type == kFloat64 ? kInt64 : kInt32, bits));
  return whole * like(whole, std::ldexp(1, -digits));
}

DType real_type(const OpView& op, DType fallback) {
  const std::optional<int64_t> code = op.attribute<int64_t>("dtype");
  const DType type = code ? element_type(*code, describe(op.node())) : fallback;
  op.require(type.is_float() && type.bits >= kFloat16.bits,
             {"it would draw numbers of the type {}", {to_string(type)}},
             "set 'dtype' to a float of 16 bits or more");
  return type;
}

TensorType given_type(const OpView& op) {
  const Shape shape = op.dims("shape", 0).value_or(Shape());
  require_at_least(op, "shape", shape, 0);
  return {real_type(op, kFloat32), shape};
}

TensorType like_type(const OpView& op) {
  return {real_type(op, op.input_type(0).element), op.input_shape(0)};
}

Scalar uniform_element(const OpView& op, const Index& at) {
  const DType type = op.output_type().element;
  const Scalar u = unit_draw(op, working_type(type), at);
  const double low = op.real("low", 0);
  return cast(type, like(u, low) + like(u, op.real("high", 1) - low) * u);
}

// By the Box-Muller transform.
Scalar normal_element(const OpView& op, const Index& at) {
  const DType type = op.output_type().element;
  const Scalar u = unit_draw(op, working_type(type), at);
  const Scalar radius = apply(Op::kSqrt, like(u, -2) * apply(Op::kLog, like(u, 1) - u));
  const Scalar angle = like(u, 2 * std::numbers::pi) * unit_draw(op, u.type(), at, 1);
  return cast(type, like(u, op.real("mean", 0)) +
                        like(u, op.real("scale", 1)) * radius * apply(Op::kCos, angle));
}

TensorType multinomial_type(const OpView& op) {
  const Shape logits = op.input_shape(0);
  op.require(logits.size() == 2 ? less(0, logits[1]) : 0, {"its input has the shape {}", {logits}},
             "give it the axes [batch, class], and at least one class");
  const DType type = element_type(op.integer("dtype", element_code(kInt32)), describe(op.node()));
  op.require(type == kInt32 || type == kInt64, {"'dtype' is {}", {to_string(type)}},
             "make it int32 or int64");
  const Dim samples = op.integer("sample_size", 1);
  require_at_least(op, "sample_size", {samples}, 0);
  return {type, {logits[0], samples}};
}

// A sample is the number of classes whose running weight a uniform draw has passed.
std::vector<Stage> multinomial_stages(const OpView& op, size_t /*output*/) {
  const Shape shape = op.input_shape(0);
  const Array output = op.output_array();
  const Index row = axes(1);
  const Scalar logit = widen(op.load(0, axes(2)));
  const Scalar largest =
      op.precompute({shape[0]}, Scalar::reduced(logit.type()), row,
                    Reduction{.extents = {shape[1]}, .factors = {logit}, .combine = Op::kMax});
  const Array weights = running_totals(op, shape, apply(Op::kExp, logit - largest));
  const Scalar draw = op.precompute(
      output.shape(), unit_draw(op, logit.type(), axes(2)) * final_sum(weights, row), axes(2));

  Stage stage = output.fill(cast(output.type.element, Scalar::reduced(kInt32)));
  const Scalar has_passed = apply(Op::kLessEqual, weights({row[0], Dim::axis(2)}), draw);
  stage.reduction = {.extents = {shape[1] - 1}, .factors = {cast(kInt32, has_passed)}};
  return {stage};
}

constexpr OpDef row(std::string_view name, TypeRule type, ElementRule element) {
  return {.name = name,
          .type = type,
          .lower = element,
          .is_opaque = true,
          .type_operands = operands({0})};
}

constexpr OpDef kOps[] = {
    row("RandomUniform", given_type, uniform_element),
    row("RandomUniformLike", like_type, uniform_element),
    row("RandomNormal", given_type, normal_element),
    row("RandomNormalLike", like_type, normal_element),
    {.name = "Multinomial",
     .type = multinomial_type,
     .lower = multinomial_stages,
     .is_opaque = true},
};

}  // namespace

std::span<const OpDef> random_ops() { return kOps; }

}  // namespace fluorite
