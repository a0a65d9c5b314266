// Operators that turn out to move nothing, and pairs that one can replace.

#include <algorithm>

#include "graph/op_def.h"
#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

bool has_shape_of(const LinkedGraph& graph, const Node& node, ValueId other) {
  return graph.proves_equal(graph.output(node).type.shape, graph.type(other).shape);
}

// For operators that cannot reorder elements without changing the shape.
Rewrite same_shape(const LinkedGraph& graph, const Node& node) {
  if (!has_shape_of(graph, node, node.input(0))) return NoMatch{};
  return forward(graph, node, node.input(0));
}

// A target of constants that reshapes `source` as `reshape` does its own input. 0 copies an extent.
std::optional<Integers> constant_target(const LinkedGraph& graph, const Node& reshape,
                                        ValueId source) {
  const Shape &from = graph.type(source).shape, &to = graph.output(reshape).type.shape;
  Integers target;
  Dim others = 1;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_copy = axis < from.size() && graph.proves_equal({to[axis]}, {from[axis]});
    const int64_t extent = to[axis].constant().value_or(0);
    target.push_back(extent > 0 ? extent : is_copy ? 0 : -1);
    if (target.back() != -1) others *= to[axis];
  }
  const auto rest = std::ranges::find(target, -1);
  if (rest == target.end()) return target;
  if (std::ranges::count(target, -1) > 1) return std::nullopt;
  // Beside an empty axis a -1 has no meaning, so none is brought in where that may happen.
  const OpView op = graph.view(reshape);
  const bool was_there = op.dims(1)[rest - target.begin()] == -1;
  return was_there || op.proves(less(0, others)) ? std::optional(target) : std::nullopt;
}

Patch reshape_to(const LinkedGraph& graph, const Node& reshape, ValueId source,
                 const Integers& target) {
  Patch patch(graph, reshape);
  const ValueId result = patch.add("Reshape", {source, emit::integers(patch, target)});
  return std::move(patch).giving(result);
}

Rewrite constant_reshape(const LinkedGraph& graph, const Node& reshape) {
  if (graph.input(reshape, 1).data) return NoMatch{};
  const std::optional<Integers> target = constant_target(graph, reshape, reshape.input(0));
  if (!target) return NoMatch{"copies and one -1 cannot state its extents"};
  return reshape_to(graph, reshape, reshape.input(0), *target);
}

// The outer Reshape applied to `source`. Its zeros copy extents of the value in between.
Rewrite reshape_directly(const LinkedGraph& graph, const Node& reshape, ValueId source) {
  const OpView op = graph.view(reshape);
  const auto is_literal = [&](const Dim& entry) { return op.proves(not_equal(entry, 0)); };
  Patch patch(graph, reshape);
  Node direct = reshape;
  direct.inputs[0] = source;
  if (!op.flag("allowzero") && !std::ranges::all_of(op.dims(1), is_literal)) {
    if (const auto target = constant_target(graph, reshape, source)) {
      return reshape_to(graph, reshape, source, *target);
    }
    return NoMatch{"its zeros copy extents that only the first reshape states"};
  }
  const ValueId result = patch.add_copy(std::move(direct));
  return std::move(patch).giving(result);
}

Rewrite merge_reshapes(const LinkedGraph& graph, const Node& outer) {
  const Node* inner = graph.producer(outer.input(0));
  if (!inner || !is_view(*inner, 0) || inner->outputs[0] != outer.input(0)) return NoMatch{};
  const ValueId source = inner->input(0);
  if (has_shape_of(graph, outer, source)) return forward(graph, outer, source);
  if (outer.origin.op_type != "Reshape") return NoMatch{};
  return reshape_directly(graph, outer, source);
}

Rewrite redundant_transpose(const LinkedGraph& graph, const Node& transpose) {
  if (!std::ranges::is_sorted(transposed_axes(graph.view(transpose)))) return NoMatch{};
  return forward(graph, transpose, transpose.input(0));
}

Rewrite merge_transposes(const LinkedGraph& graph, const Node& outer) {
  const Node* inner = graph.producer(outer.input(0), "Transpose");
  if (!inner) return NoMatch{};
  const Axes first = transposed_axes(graph.view(*inner));
  Axes order = transposed_axes(graph.view(outer));
  for (size_t& axis : order) axis = first[axis];
  Patch patch(graph, outer);
  const ValueId source = inner->input(0);
  const ValueId result =
      std::ranges::is_sorted(order) ? source : emit::transpose(patch, source, order);
  return std::move(patch).giving(result);
}

// For the reductions whose result on one element is that element.
Rewrite unit_reduction(const LinkedGraph& graph, const Node& reduction) {
  const OpView op = graph.view(reduction);
  const Shape input = op.input_shape(0);
  Axes axes = reduced_axes(op);
  if (!std::ranges::all_of(axes, [&](size_t axis) { return op.proves(equal(input[axis], 1)); })) {
    return NoMatch{};
  }
  if (op.flag("keepdims", true)) axes.clear();
  std::ranges::sort(axes);
  Patch patch(graph, reduction);
  const ValueId result = emit::squeeze(patch, reduction.input(0), axes);
  return std::move(patch).giving(result);
}

constexpr Rule kRules[] = {
    {.name = "redundant_reshape", .root = "Reshape", .propose = same_shape},
    {.name = "redundant_reshape", .root = "Flatten", .propose = same_shape},
    {.name = "redundant_reshape", .root = "Squeeze", .propose = same_shape},
    {.name = "merge_reshapes", .root = "Reshape", .propose = merge_reshapes},
    {.name = "merge_reshapes", .root = "Flatten", .propose = merge_reshapes},
    {.name = "merge_reshapes", .root = "Squeeze", .propose = merge_reshapes},
    {.name = "merge_reshapes", .root = "Unsqueeze", .propose = merge_reshapes},
    {.name = "constant_reshape", .root = "Reshape", .propose = constant_reshape},
    {.name = "redundant_transpose", .root = "Transpose", .propose = redundant_transpose},
    {.name = "merge_transposes", .root = "Transpose", .propose = merge_transposes},
    {.name = "redundant_tile", .root = "Tile", .propose = same_shape},
    {.name = "redundant_expand", .root = "Expand", .propose = same_shape},
    {.name = "unit_reduction", .root = "ReduceMax", .propose = unit_reduction},
    {.name = "unit_reduction", .root = "ReduceMean", .propose = unit_reduction},
    {.name = "unit_reduction", .root = "ReduceMin", .propose = unit_reduction},
    {.name = "unit_reduction", .root = "ReduceProd", .propose = unit_reduction},
    {.name = "unit_reduction", .root = "ReduceSum", .propose = unit_reduction},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace fluorite
