#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/gradient/backward.h"

namespace fluorite::gradient {
namespace {

Axes axes_between(size_t first, size_t end) {
  Axes axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

size_t chosen_axis(const OpView& op) {
  return op.axis(op.integer("axis", 0), op.input_type(0).rank());
}

Expr slice_axis(Backward& b, const Expr& x, size_t axis, const Dim& start, const Dim& end,
                int64_t step) {
  return x.with(b.patch().add("Slice", {x.id, b.list({start}), b.list({end}),
                                        b.list({static_cast<int64_t>(axis)}), b.list({step})}));
}

Expr pad_axis(Backward& b, const Expr& x, size_t rank, size_t axis, const Dim& before,
              const Dim& after) {
  Shape amounts(2 * rank, 0);
  amounts[axis] = b.op().simplify(before);
  amounts[rank + axis] = b.op().simplify(after);
  if (amounts == Shape(2 * rank, 0)) return x;
  return x.with(b.patch().add("Pad", {x.id, b.list(amounts)}));
}

Expr identity(Backward& b, size_t /*input*/) { return b.gradient(); }
Expr view(Backward& b, size_t /*input*/) { return b.reshape(b.gradient(), b.op().input_shape(0)); }
Expr expand(Backward& b, size_t /*input*/) { return b.sum_to_input(b.gradient(), 0); }

Expr dropout(Backward& b, size_t input) {
  if (input > 0) b.refuse("the derivative with respect to its ratio");
  return b.gradient();
}

Expr transpose(Backward& b, size_t /*input*/) {
  const Axes order = transposed_axes(b.op());
  Axes inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  return b.input(0).with(emit::transpose(b.patch(), b.gradient().id, inverse));
}

Expr space_to_depth(Backward& b, size_t /*input*/) {
  return call("DepthToSpace", {b.gradient()}, b.node().attributes);
}

Expr depth_to_space(Backward& b, size_t /*input*/) {
  const int64_t block = b.op().integer("blocksize", 0);
  const Expr g = call("SpaceToDepth", {b.gradient()}, {{"blocksize", block}});
  if (b.op().choice("mode", {"DCR", "CRD"}) == "DCR") return g;
  const Shape x = b.op().input_shape(0);
  const Expr split = b.reshape(g, {x[0], block * block, b.op().output_type().shape[1], x[2], x[3]});
  return b.reshape(g.with(emit::transpose(b.patch(), split.id, {0, 2, 1, 3, 4})), x);
}

Expr concat(Backward& b, size_t input) {
  const size_t axis = chosen_axis(b.op());
  Dim start = 0;
  for (size_t earlier = 0; earlier < input; ++earlier) start += b.op().input_shape(earlier)[axis];
  return slice_axis(b, b.gradient(), axis, start, start + b.op().input_shape(input)[axis], 1);
}

Expr split(Backward& b, size_t /*input*/) {
  std::vector<Expr> parts;
  for (size_t k = 0; k < b.op().output_count(); ++k) {
    if (!b.op().has_output(k)) b.refuse("its derivative with an output left out");
    parts.push_back(b.gradient(k));
  }
  return call("Concat", parts, {{"axis", static_cast<int64_t>(chosen_axis(b.op()))}});
}

Expr tile(Backward& b, size_t /*input*/) {
  const Shape input = b.op().input_shape(0), repeats = b.op().dims(1);
  Shape split;
  Axes copies;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (repeats[axis] != 1) {
      copies.push_back(split.size());
      split.push_back(repeats[axis]);
    }
    split.push_back(input[axis]);
  }
  const Expr g = b.reshape(b.gradient(), split);
  return g.with(emit::reduce(b.patch(), "ReduceSum", g.id, copies, false));
}

// Puts the picked elements in ascending order, a step apart, and pads to the input's extent.
Expr slice(Backward& b, size_t /*input*/) {
  const Shape input = b.op().input_shape(0);
  const size_t rank = input.size();
  Shape shape = b.op().output_type().shape;
  Expr g = b.gradient();
  size_t axis = 0;
  for (auto [first, written_step, count] : sliced_axes(b.op())) {
    if (!written_step.constant()) b.refuse("its derivative with a step that is not a constant");
    const int64_t step = std::abs(*written_step.constant());
    if (written_step != step) {
      g = slice_axis(b, g, axis, -1, std::numeric_limits<int64_t>::min() + 1, -1);
      first = select(equal(count, 0), 0, first - step * (count - 1));
    }
    if (step > 1) {
      g = g.with(emit::unsqueeze(b.patch(), g.id, {axis + 1}));
      shape[axis] *= step;
      g = b.reshape(pad_axis(b, g, rank + 1, axis + 1, 0, step - 1), shape);
    }
    g = pad_axis(b, g, rank, axis, first, input[axis] - first - shape[axis]);
    shape[axis] = input[axis];
    ++axis;
  }
  return g;
}

Expr pad(Backward& b, size_t input) {
  if (input > 0) b.refuse("the derivative with respect to its constant");
  const auto mode = b.op().attribute<std::string>("mode").value_or("constant");
  if (mode != "constant") b.refuse("its derivative in mode '" + mode + "'");
  Node inverse = b.node();
  inverse.inputs[0] = b.gradient().id;
  inverse.inputs[1] = b.patch().add("Neg", {b.node().input(1)});
  if (inverse.inputs.size() > 2) inverse.inputs[2].reset();
  return b.input(0).with(b.patch().add_copy(std::move(inverse)));
}

// Each position along the axis sums the gradient over the indices that name it.
Expr gather(Backward& b, size_t /*input*/) {
  Patch& patch = b.patch();
  const Shape data = b.op().input_shape(0);
  const size_t axis = chosen_axis(b.op()), listed = b.op().input_type(1).rank();
  const ValueId extent = emit::squeeze(patch, b.list({data[axis]}), {0});
  const ValueId indices = patch.add("Mod", {emit::cast(patch, b.input(1).id, kInt64), extent});
  const ValueId positions =
      patch.add("Range", {emit::integer(patch, 0), extent, emit::integer(patch, 1)});
  const ValueId named = patch.add("Equal", {emit::unsqueeze(patch, indices, {listed}), positions});

  const Expr g = b.gradient();
  const Expr mask =
      g.with(emit::unsqueeze(patch, named, axes_between(listed + 1, listed + data.size() - axis)));
  const Expr terms = only_where(mask, g.with(emit::unsqueeze(patch, g.id, {axis + listed})));
  return g.with(
      emit::reduce(patch, "ReduceSum", terms.id, axes_between(axis, axis + listed), false));
}

constexpr Derivative kDerivatives[] = {
    {"Identity", identity},
    {"Dropout", dropout},
    {"Flatten", view},
    {"Reshape", view},
    {"Squeeze", view},
    {"Unsqueeze", view},
    {"Transpose", transpose},
    {"SpaceToDepth", space_to_depth},
    {"DepthToSpace", depth_to_space},
    {"Concat", concat},
    {"Split", split},
    {"Expand", expand},
    {"Tile", tile},
    {"Slice", slice},
    {"Pad", pad},
    {"Gather", gather},
};

}  // namespace

std::span<const Derivative> movement_derivatives() { return kDerivatives; }

}  // namespace fluorite::gradient
