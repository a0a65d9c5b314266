// Operators that reorder, repeat or join all the elements of their inputs.

#include <algorithm>

#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// Views the first input as `source`, and gives axis order[k] of that as axis k.
struct Shuffle {
  Shape source;
  Axes order;

  Shape result() const {
    Shape shape;
    for (const size_t axis : order) shape.push_back(source[axis]);
    return shape;
  }
};

template <Shuffle (*kShuffle)(const OpView&)>
std::vector<Stage> shuffle_stages(const OpView& op, size_t output) {
  const Shuffle shuffle = kShuffle(op);
  Index from(shuffle.order.size());
  for (size_t axis = 0; axis < from.size(); ++axis) from[shuffle.order[axis]] = Dim::axis(axis);
  return {op.fill(output, shuffle.result(), op.load_as(0, shuffle.source, from))};
}

Shuffle transpose(const OpView& op) {
  const Shape input = op.input_shape(0);
  Integers reversed = first_axes(input.size());
  std::ranges::reverse(reversed);
  const Integers perm = op.attribute<Integers>("perm").value_or(reversed);
  require_length(op, "perm", perm.size(), input.size());
  return {.source = input, .order = op.distinct_axes(perm, input.size())};
}

TensorType transpose_type(const OpView& op) {
  return {op.input_type(0).element, transpose(op).result()};
}

struct BlockedImage {
  Dim batch, channels, height, width, block;
};

BlockedImage blocked_image(const OpView& op) {
  const Shape input = op.input_shape(0);
  op.require(input.size() == 4, {"the input has the shape {}", {input}},
             "give it the axes [batch, channels, height, width]");
  const Dim block = op.integer("blocksize", 0);
  op.require(less(0, block), {"'blocksize' is {}", {block}}, "make it at least 1");
  return {input[0], input[1], input[2], input[3], block};
}

Dim whole_blocks(const OpView& op, const Dim& extent, const Dim& block) {
  op.require(equal(floor_mod(extent, block), 0),
             {"the input's extent {} is not a multiple of {}", {extent, block}},
             "pad the input, or change 'blocksize'");
  return floor_div(extent, block);
}

Shuffle depth_to_space(const OpView& op) {
  const auto [batch, channels, height, width, block] = blocked_image(op);
  const Dim depth = whole_blocks(op, channels, block * block);
  if (op.choice("mode", {"DCR", "CRD"}) == "DCR") {
    return {.source = {batch, block, block, depth, height, width}, .order = {0, 3, 4, 1, 5, 2}};
  }
  return {.source = {batch, depth, block, block, height, width}, .order = {0, 1, 4, 2, 5, 3}};
}

TensorType depth_to_space_type(const OpView& op) {
  const Shape fine = depth_to_space(op).result();
  return {op.input_type(0).element, {fine[0], fine[1], fine[2] * fine[3], fine[4] * fine[5]}};
}

Shuffle space_to_depth(const OpView& op) {
  const auto [batch, channels, height, width, block] = blocked_image(op);
  return {.source = {batch, channels, whole_blocks(op, height, block), block,
                     whole_blocks(op, width, block), block},
          .order = {0, 3, 5, 1, 2, 4}};
}

TensorType space_to_depth_type(const OpView& op) {
  const Shape fine = space_to_depth(op).result();
  return {op.input_type(0).element, {fine[0], fine[1] * fine[2] * fine[3], fine[4], fine[5]}};
}

size_t concat_axis(const OpView& op) {
  return op.axis(op.integer("axis", 0), op.input_type(0).rank());
}

TensorType concat_type(const OpView& op) {
  const size_t axis = concat_axis(op);
  TensorType result = op.input_type(0);
  Shape expected = result.shape;
  for (size_t input = 1; input < op.input_count(); ++input) {
    const Shape piece = op.input_shape(input);
    if (axis < piece.size()) expected[axis] = piece[axis];
    require_shape(op, input, expected);
    result.shape[axis] += piece[axis];
  }
  return result;
}

std::vector<Stage> concat_stages(const OpView& op, size_t output) {
  const size_t axis = concat_axis(op);
  const Index from = axes(op.output_type().rank());
  Index to = from;
  std::vector<Stage> stages;
  for (size_t input = 0; input < op.input_count(); ++input) {
    const Shape piece = op.input_shape(input);
    stages.push_back(op.fill_part(output, piece, to, op.load(input, from)));
    to[axis] += piece[axis];
  }
  return stages;
}

TensorType tile_type(const OpView& op) {
  TensorType type = op.input_type(0);
  const Shape repeats = op.dims(1);
  require_length(op, "repeats", repeats.size(), type.rank());
  require_at_least(op, "repeats", repeats, 0);
  for (size_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] *= repeats[axis];
  return type;
}

// Each repeat gets an axis of its own, so that no index needs a remainder.
std::vector<Stage> tile_stages(const OpView& op, size_t output) {
  const Shape input = op.input_shape(0);
  const Shape repeats = op.dims(1);
  Shape extents;
  Index from;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (repeats[axis] != 1) extents.push_back(repeats[axis]);
    from.push_back(Dim::axis(extents.size()));
    extents.push_back(input[axis]);
  }
  return {op.fill(output, extents, op.load(0, from))};
}

TensorType expand_type(const OpView& op) {
  const Shape target = op.dims(1);
  require_at_least(op, "shape", target, 0);
  const TensorType input = op.input_type(0);
  return {input.element, broadcast_shapes(op, input.shape, target)};
}

Scalar expand_element(const OpView& op, const Index& at) { return load_broadcast(op, 0, at); }

constexpr OpDef kOps[] = {
    {.name = "Transpose", .type = transpose_type, .lower = shuffle_stages<transpose>},
    {.name = "DepthToSpace", .type = depth_to_space_type, .lower = shuffle_stages<depth_to_space>},
    {.name = "SpaceToDepth", .type = space_to_depth_type, .lower = shuffle_stages<space_to_depth>},
    {.name = "Concat", .type = concat_type, .lower = concat_stages},
    {.name = "Tile", .type = tile_type, .lower = tile_stages, .shape_operands = operands({1})},
    {.name = "Expand",
     .type = expand_type,
     .lower = expand_element,
     .shape_operands = operands({1})},
};

}  // namespace

Axes transposed_axes(const OpView& op) { return transpose(op).order; }

std::span<const OpDef> movement_ops() { return kOps; }

}  // namespace fluorite
