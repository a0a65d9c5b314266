// Operators that make a tensor out of shapes and a few numbers.

#include <algorithm>
#include <cmath>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"
#include "ir/number.h"

namespace fluorite {
namespace {

Shape reported_extents(const OpView& op) {
  const Shape input = op.input_shape(0);
  const int64_t rank = std::ssize(input);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = op.integer(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0);
  return slice(input, start, std::max(start, bound("end", rank)));
}

TensorType shape_type(const OpView& op) { return {kInt64, {std::ssize(reported_extents(op))}}; }

std::vector<Stage> shape_stages(const OpView& op, size_t output) {
  std::vector<Stage> stages;
  for (const Dim& extent : reported_extents(op)) {
    stages.push_back(op.fill_part(output, {}, {std::ssize(stages)}, Scalar::of(extent)));
  }
  return stages;
}

TensorType size_type(const OpView& /*op*/) { return {.element = kInt64}; }

Scalar size_element(const OpView& op, const Index& /*at*/) {
  return Scalar::of(op.input_type(0).size());
}

Scalar constant_of_shape_element(const OpView& op, const Index& /*at*/) {
  const std::optional<Tensor> value = op.attribute<Tensor>("value");
  if (!value) return Scalar::constant(kFloat32, 0.0);
  op.require(value->data->size() == value->type.bytes(), "'value' does not have one element",
             "give it the shape [1]");
  return Scalar::constant(value->type, read_number(*value->data, value->type, 0));
}

TensorType constant_of_shape_type(const OpView& op) {
  const Shape shape = op.dims(0);
  require_at_least(op, "shape", shape, 0);
  return {constant_of_shape_element(op, {}).type(), shape};
}

enum RangeInput : uint8_t { kStart, kLimit, kDelta };

Dim integer_range_length(const OpView& op) {
  const Dim delta = op.dims(kDelta).front();
  op.require(not_equal(delta, 0), "'delta' is 0", "step forwards or backwards");
  return progression_length(op.dims(kStart).front(), op.dims(kLimit).front(), delta);
}

Dim real_range_length(const OpView& op) {
  // Where they are not constants, the Range is a composite.
  const auto real = [&](size_t input) { return std::get<double>(op.number(input).value()); };
  const double start = real(kStart);
  const double limit = real(kLimit);
  const double length = std::ceil((limit - start) / real(kDelta));
  op.require(std::isfinite(length) && length <= kMaxElements, "it does not end within 2^31 steps",
             "give it finite bounds and a larger 'delta'");
  return static_cast<int64_t>(std::max(length, 0.0));
}

TensorType range_type(const OpView& op) {
  for (const size_t input : {kStart, kLimit, kDelta}) require_single_element(op, input);
  const DType type = op.input_type(kStart).element;
  return {type, {type.is_float() ? real_range_length(op) : integer_range_length(op)}};
}

Scalar range_element(const OpView& op, const Index& at) {
  const Scalar start = widen(op.load_single(kStart));
  const Scalar travelled = cast(start.type(), Scalar::of(at[0])) * widen(op.load_single(kDelta));
  return cast(op.output_type().element, start + travelled);
}

constexpr OpDef kOps[] = {
    {.name = "Shape", .type = shape_type, .lower = shape_stages, .type_operands = operands({0})},
    {.name = "Size", .type = size_type, .lower = size_element, .type_operands = operands({0})},
    {.name = "ConstantOfShape",
     .type = constant_of_shape_type,
     .lower = constant_of_shape_element,
     .shape_operands = operands({0})},
    {.name = "Range",
     .type = range_type,
     .lower = range_element,
     .shape_operands = operands({kStart, kLimit, kDelta})},
};

}  // namespace

std::span<const OpDef> creation_ops() { return kOps; }

}  // namespace fluorite
