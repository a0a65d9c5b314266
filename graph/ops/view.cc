// Operators that give their input's elements, in the same order, under another shape.

#include <fmt/format.h>

#include <algorithm>

#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

TensorType flatten_type(const OpView& op) {
  const TensorType input = op.input_type(0);
  const int64_t axis = op.integer("axis", 1);
  const size_t split = axis == std::ssize(input.shape) ? input.rank() : op.axis(axis, input.rank());
  return {input.element,
          {product(slice(input.shape, 0, split)), product(slice(input.shape, split))}};
}

// What the entry at `axis` of Reshape's target means, where a zero copies the input's extent.
Dim resolve_zero(const OpView& op, const Shape& input, const Shape& target, size_t axis) {
  const Dim& entry = target[axis];
  const Dim is_zero = op.simplify(equal(entry, 0));
  if (axis >= input.size()) {
    op.require(
        negation(is_zero),
        {"the 0 in the target {} copies axis {}, which the input {} lacks", {target, axis, input}},
        "set 'allowzero' if an empty axis is meant");
    return entry;
  }
  // An entry made of the input's own extents is zero only if the input is empty. Refusing to copy
  // in that one case keeps the extent a plain product, which fusion can see through.
  if (!is_zero.constant() && entry != input[axis] && exact_quotient(product(input), entry)) {
    op.require(either(negation(is_zero), equal(input[axis], 0)),
               {"the computed 0 in the target {} would copy axis {} of the empty input {}",
                {target, axis, input}},
               "set 'allowzero' if an empty axis is meant");
    return entry;
  }
  return select(is_zero, input[axis], entry);
}

TensorType reshape_type(const OpView& op) {
  const TensorType input = op.input_type(0);
  const Shape target = op.dims(1);
  require_at_least(op, "shape", target, -1);

  Shape shape;  // With 1 for the entry that takes the rest.
  std::vector<Dim> takes_rest;
  Dim rest_count = 0;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const Dim extent =
        op.flag("allowzero") ? target[axis] : resolve_zero(op, input.shape, target, axis);
    rest_count += takes_rest.emplace_back(op.simplify(equal(target[axis], -1)));
    shape.push_back(op.simplify(select(takes_rest[axis], 1, extent)));
  }
  op.require(at_most(rest_count, 1), {"the target {} has more than one -1", {target}},
             "leave at most one extent to be inferred");

  const Dim size = op.simplify(input.size());
  const Dim given = product(shape);
  // An exact quotient also serves where `given` is zero, as it is for an empty batch.
  if (!exact_quotient(size, given)) {
    op.require(either(equal(rest_count, 0), not_equal(given, 0)),
               {"the -1 in the target {} could be anything, since another extent is 0", {target}},
               "write that extent out");
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = select(takes_rest[axis], floor_div(size, given), shape[axis]);
  }
  op.require(
      equal(product(shape), size),
      {"the {} elements of the input {} do not fit the target {}", {size, input.shape, target}},
      "make the target's extents multiply to the input's size");
  return {input.element, shape};
}

Axes unit_axes(const OpView& op, const Shape& shape) {
  Axes found;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      found.push_back(axis);
    } else if (!op.proves(not_equal(shape[axis], 1))) {
      op.reject({.cause = fmt::format("it has no 'axes', so its rank depends on whether {} is 1",
                                      to_string(shape[axis])),
                 .remedy = "give it 'axes', or fix or bound that extent with --dim"});
    }
  }
  return found;
}

TensorType squeeze_type(const OpView& op) {
  const TensorType input = op.input_type(0);
  const std::optional<Integers> listed = op.integers("axes", 1);
  const Axes dropped =
      listed ? op.distinct_axes(*listed, input.rank()) : unit_axes(op, input.shape);
  TensorType result{.element = input.element};
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (std::ranges::find(dropped, axis) == dropped.end()) {
      result.shape.push_back(input.shape[axis]);
    } else {
      op.require(equal(input.shape[axis], 1),
                 {"axis {} of the input {} is not 1", {axis, input.shape}},
                 "squeeze only axes of extent 1");
    }
  }
  return result;
}

TensorType unsqueeze_type(const OpView& op) {
  TensorType type = op.input_type(0);
  const Integers listed = op.integers("axes", 1).value_or(Integers());
  Axes added = op.distinct_axes(listed, type.rank() + listed.size());
  std::ranges::sort(added);
  for (const size_t axis : added) {
    type.shape.insert(type.shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  }
  return type;
}

std::vector<TensorType> dropout_types(const OpView& op) {
  constexpr size_t kRatio = 1, kTrainingMode = 2;
  const bool drops_nothing = !op.has_input(kTrainingMode) ||
                             op.number(kTrainingMode) == Number(int64_t{0}) ||
                             (op.has_input(kRatio) && op.number(kRatio) == Number(0.0));
  if (!drops_nothing) {
    op.reject({.cause = "it may be in training mode",
               .remedy = "export the model in evaluation mode, or make 'ratio' a constant 0"});
  }
  const TensorType input = op.input_type(0);
  return {input, {op.opset() < 10 ? input.element : kBool, input.shape}};
}

std::vector<Stage> dropout_mask_stages(const OpView& op, size_t output) {
  const TensorType mask = op.output_type(output);
  return {op.fill(output, mask.shape, Scalar::constant(mask.element, int64_t{1}))};
}

constexpr OpDef kOps[] = {
    {.name = "Identity", .type = same_type, .is_view = true},
    {.name = "Dropout", .type = dropout_types, .lower = dropout_mask_stages, .is_view = true},
    {.name = "Flatten", .type = flatten_type, .is_view = true},
    {.name = "Reshape", .type = reshape_type, .is_view = true, .shape_operands = operands({1})},
    {.name = "Squeeze", .type = squeeze_type, .is_view = true},
    {.name = "Unsqueeze", .type = unsqueeze_type, .is_view = true},
};

}  // namespace

std::span<const OpDef> view_ops() { return kOps; }

}  // namespace fluorite
