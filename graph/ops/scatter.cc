// Operators that write at positions which come from data. Of several updates to one element, the
// last is applied last.

#include <map>

#include "graph/indices.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/indexing.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr size_t kData = 0, kIndices = 1, kUpdates = 2;

Op combination(const std::string& name, DType type) {
  static const std::map<std::string, std::pair<Op, Op>> kForNumbersAndBools = {
      {"add", {Op::kAdd, Op::kMax}},
      {"mul", {Op::kMul, Op::kMin}},
      {"min", {Op::kMin, Op::kMin}},
      {"max", {Op::kMax, Op::kMax}}};
  const auto [on_numbers, on_bools] = kForNumbersAndBools.at(name);
  return type.is_bool() ? on_bools : on_numbers;
}

std::string reduction_name(const OpView& op) {
  return op.choice("reduction", {"none", "add", "mul", "min", "max"});
}

// Updates can collide only if they differ on the axes [first, end) alone. Those are the steps.
std::vector<Stage> scatter(const OpView& op, size_t first, size_t end,
                           ElementPosition (*locate)(const OpView&, const Index&)) {
  const Shape updates = op.input_shape(kUpdates);
  const Shape own = join({slice(updates, 0, first), slice(updates, end)});
  const Index all = axes(updates.size());
  const Index at =
      join({slice(all, 0, first), slice(all, own.size()), slice(all, first, own.size())});
  const ElementPosition to = locate(op, at);

  Reduction steps{.extents = first < end ? slice(updates, first, end) : Shape{1},
                  .factors = {op.load(kUpdates, at)},
                  .form = Reduction::Form::kPlace,
                  .target = to.offset};
  const Array output = op.output_array();
  if (const std::string name = reduction_name(op); name != "none") {
    steps.form = Reduction::Form::kScatter;
    steps.combine = combination(name, output.type.element);
  }
  return {output.fill(op.load(kData, axes(output.type.rank()))),
          output.in_steps(own, std::move(steps), to.start)};
}

TensorType scatter_elements_type(const OpView& op) {
  reduction_name(op);
  require_element_indices(op);
  require_shape(op, kUpdates, op.input_shape(kIndices));
  return same_type(op);
}

std::vector<Stage> scatter_elements_stages(const OpView& op, size_t /*output*/) {
  return scatter(op, element_axis(op), element_axis(op) + 1, element_position);
}

TensorType scatter_nd_type(const OpView& op) {
  reduction_name(op);
  require_shape(op, kUpdates, tuple_slices_shape(op));
  return same_type(op);
}

std::vector<Stage> scatter_nd_stages(const OpView& op, size_t /*output*/) {
  return scatter(op, 0, op.input_type(kIndices).rank() - 1, tuple_position);
}

// TensorScatter writes one run for each batch, so each element can tell whether it is in it.
enum CacheInput : uint8_t { kPast, kNew, kStarts };

size_t cache_axis(const OpView& op) {
  const size_t axis = op.axis(op.integer("axis", -2), op.input_type(kPast).rank());
  op.require(axis > 0, "'axis' is the batch axis", "name the sequence axis");
  return axis;
}

bool is_circular(const OpView& op) { return op.choice("mode", {"linear", "circular"}) != "linear"; }

TensorType tensor_scatter_type(const OpView& op) {
  const size_t axis = cache_axis(op);
  const Shape past = op.input_shape(kPast), update = op.input_shape(kNew);
  Shape expected = past;
  if (update.size() == past.size()) expected[axis] = update[axis];
  require_shape(op, kNew, expected);
  op.require(at_most(update[axis], past[axis]),
             {"its update {} is longer than its cache {}", {update, past}}, "use a longer cache");
  if (op.has_input(kStarts)) require_shape(op, kStarts, {past.front()});
  return same_type(op);
}

IndexOperand cache_starts(const OpView& op) {
  if (!op.has_input(kStarts) || is_circular(op)) return {};
  const Dim last = op.input_shape(kPast)[cache_axis(op)] - op.input_shape(kNew)[cache_axis(op)];
  return {.input = kStarts,
          .extents = {last + 1},
          .bounds = "the starts from 0 to " + to_string(last),
          .counts_from_end = false};
}

Scalar tensor_scatter_element(const OpView& op, const Index& at) {
  const size_t axis = cache_axis(op);
  const Dim length = op.input_shape(kNew)[axis];
  Scalar nth = Scalar::of(at[axis]);
  if (op.has_input(kStarts)) nth = nth - op.load(kStarts, {at.front()});
  if (is_circular(op)) nth = apply(Op::kMod, nth, Scalar::of(op.input_shape(kPast)[axis]));
  Index start = at;
  start[axis] = 0;
  const Scalar update = op.input_array(kNew).pick(start, axis, position_in(length, nth));
  return select(Scalar::of(-1) < nth && nth < Scalar::of(length),
                only_when(update, less(0, length)), op.load(kPast, at));
}

constexpr OpDef by_elements(std::string_view name) {
  return {.name = name,
          .type = scatter_elements_type,
          .lower = scatter_elements_stages,
          .indices = element_indices};
}

constexpr OpDef kOps[] = {
    by_elements("Scatter"),
    by_elements("ScatterElements"),
    {.name = "ScatterND",
     .type = scatter_nd_type,
     .lower = scatter_nd_stages,
     .indices = tuple_indices},
    {.name = "TensorScatter",
     .type = tensor_scatter_type,
     .lower = tensor_scatter_element,
     .indices = cache_starts},
};

}  // namespace

std::span<const OpDef> scatter_ops() { return kOps; }

}  // namespace fluorite
