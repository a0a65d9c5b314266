// Operators that pick some of their input's elements.

#include <algorithm>
#include <numeric>

#include "graph/indices.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

Dim from_either_end(const Dim& position, const Dim& extent) {
  return select(at_most(0, position), position, position + extent);
}

// Where a start or an end of Slice falls, within [least, most]. Models write the ends of int64 for
// "all the way", so nothing is added to `written` before it is clamped.
Dim slice_bound(const Dim& written, const Dim& extent, const Dim& least, const Dim& most) {
  if (const std::optional<int64_t> constant = written.constant()) {
    if (*constant >= kMaxElements) return most;
    if (*constant < -kMaxElements) return min(least, most);
  }
  const Dim from_end = min(max(written, least - extent) + extent, most);
  return select(at_most(0, written), min(written, most), from_end);
}

// Leaves out the clamps that matter only to an empty result. Each would repeat the extent's
// formula, which over a chain of crops grows exponentially.
Progression forwards_between(int64_t start, int64_t end, const Dim& extent, const Dim& step) {
  start = std::clamp(start, -kMaxElements - 1, kMaxElements);
  end = std::max(end, -kMaxElements);
  const Dim stop = end >= kMaxElements ? extent : end >= 0 ? min(end, extent) : extent + end;
  const Dim first = start >= 0 ? start : start < -kMaxElements ? 0 : max(extent + start, 0);
  const Dim length = start >= 0 || first == 0 ? stop - first : min(stop - extent - start, stop);
  return {.first = first, .step = step, .count = max(ceil_div(length, step), 0)};
}

Progression slice_axis(const OpView& op, const Dim& extent, const Dim& start, const Dim& end,
                       const Dim& written_step) {
  const Dim step = op.simplify(clamp(written_step, -kMaxElements, kMaxElements));
  op.require(not_equal(step, 0), "a step is 0", "step forwards or backwards");
  const Dim forwards = op.simplify(less(0, step));
  if (forwards == 1 && start.constant() && end.constant()) {
    return forwards_between(*start.constant(), *end.constant(), extent, step);
  }
  const Dim last = select(forwards, extent, extent - 1);
  const Dim first = op.simplify(slice_bound(start, extent, 0, last));
  const Dim stop = op.simplify(slice_bound(end, extent, select(forwards, 0, -1), last));
  return {.first = first, .step = step, .count = progression_length(first, stop, step)};
}

TensorType slice_type(const OpView& op) {
  TensorType type{.element = op.input_type(0).element};
  for (const Progression& picked : sliced_axes(op)) type.shape.push_back(picked.count);
  return type;
}

Scalar slice_element(const OpView& op, const Index& at) {
  Index from;
  for (const Progression& picked : sliced_axes(op)) {
    from.push_back(picked.first + picked.step * at[from.size()]);
  }
  return op.load(0, from);
}

size_t chosen_axis(const OpView& op) {
  return op.axis(op.integer("axis", 0), op.input_type(0).rank());
}

Shape split_lengths(const OpView& op) {
  const Dim extent = op.input_shape(0)[chosen_axis(op)];
  const auto parts = static_cast<int64_t>(op.output_count());
  if (const std::optional<Shape> given = op.dims("split", 1)) {
    require_length(op, "split", given->size(), parts);
    require_at_least(op, "split", *given, 0);
    op.require(equal(std::reduce(given->begin(), given->end()), extent),
               {"the lengths {} do not add up to the extent {}", {*given, extent}},
               "make 'split' cover the axis exactly");
    return *given;
  }
  const std::optional<int64_t> declared = op.attribute<int64_t>("num_outputs");
  op.require(declared.value_or(parts) == parts,
             {"'num_outputs' is {}, but it has {} outputs", {declared.value_or(parts), parts}},
             "make them agree");
  // Only with 'num_outputs' may the last part be shorter.
  const Dim length = declared ? ceil_div(extent, parts) : floor_div(extent, parts);
  const Dim last = extent - length * (parts - 1);
  op.require(declared ? at_most(0, last) : equal(last, length),
             {"the extent {} does not split into {} equal parts", {extent, parts}},
             "give the parts' lengths in 'split'");
  return join({Shape(parts - 1, length), {declared ? last : length}});
}

std::vector<TensorType> split_types(const OpView& op) {
  std::vector<TensorType> types;
  for (const Dim& length : split_lengths(op)) {
    types.emplace_back(op.input_type(0)).shape[chosen_axis(op)] = length;
  }
  return types;
}

std::vector<Stage> split_stages(const OpView& op, size_t output) {
  const Shape before = slice(split_lengths(op), 0, output);
  const Shape shape = op.output_type(output).shape;
  Index from = axes(shape.size());
  from[chosen_axis(op)] += std::reduce(before.begin(), before.end());
  return {op.fill(output, shape, op.load(0, from))};
}

TensorType gather_type(const OpView& op) {
  const TensorType data = op.input_type(0);
  const size_t axis = chosen_axis(op);
  return {data.element,
          join({slice(data.shape, 0, axis), op.input_shape(1), slice(data.shape, axis + 1)})};
}

IndexOperand gather_indices(const OpView& op) { return indices_along(op, 1, chosen_axis(op)); }

std::optional<Progression> as_progression(const OpView& op, const Dim& extent) {
  if (!op.input_value(1).is_known()) return std::nullopt;
  const Shape indices = op.dims(1);
  const auto position = [&](size_t k) { return op.simplify(from_either_end(indices[k], extent)); };
  const Dim first = indices.empty() ? 0 : position(0);
  const Dim step = indices.size() < 2 ? 0 : position(1) - first;
  for (size_t k = 2; k < indices.size(); ++k) {
    if (position(k) != first + step * static_cast<int64_t>(k)) return std::nullopt;
  }
  return Progression{.first = first, .step = step, .count = std::ssize(indices)};
}

Scalar gather_element(const OpView& op, const Index& at) {
  const TensorType data = op.input_type(0);
  const size_t axis = chosen_axis(op);
  const Shape listing = op.input_shape(1);
  const Index which = slice(at, axis, axis + listing.size());
  const auto source = [&](const Dim& position) {
    return join({slice(at, 0, axis), {position}, slice(at, axis + listing.size())});
  };
  if (const auto picked = as_progression(op, data.shape[axis])) {
    const Dim nth = Access{.shape = listing, .index = which}.address();
    return op.load(0, source(picked->first + picked->step * nth));
  }
  return op.input_array(0).pick(source(0), axis, position_in(data.shape[axis], op.load(1, which)));
}

constexpr OpDef kOps[] = {
    {.name = "Slice",
     .type = slice_type,
     .lower = slice_element,
     .shape_operands = operands({1, 2, 4})},
    {.name = "Split", .type = split_types, .lower = split_stages, .shape_operands = operands({1})},
    {.name = "Gather", .type = gather_type, .lower = gather_element, .indices = gather_indices},
};

}  // namespace

std::vector<Progression> sliced_axes(const OpView& op) {
  const Shape input = op.input_shape(0);
  const Shape starts = op.dims("starts", 1).value_or(Shape());
  const Shape ends = op.dims("ends", 2).value_or(Shape());
  const Integers listed = op.integers("axes", 3).value_or(first_axes(starts.size()));
  const Axes sliced = op.distinct_axes(listed, input.size());
  const Shape steps = op.dims("steps", 4).value_or(Shape(starts.size(), 1));
  require_length(op, "ends", ends.size(), starts.size());
  require_length(op, "axes", sliced.size(), starts.size());
  require_length(op, "steps", steps.size(), starts.size());

  std::vector<Progression> picked;
  for (const Dim& extent : input) picked.push_back({.first = 0, .step = 1, .count = extent});
  for (size_t k = 0; k < sliced.size(); ++k) {
    picked[sliced[k]] = slice_axis(op, input[sliced[k]], starts[k], ends[k], steps[k]);
  }
  return picked;
}

std::span<const OpDef> selection_ops() { return kOps; }

}  // namespace fluorite
