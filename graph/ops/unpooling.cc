// Operators that put what windows took back into an image.

#include "graph/indices.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum Col2ImInput : uint8_t { kImageShape = 1, kBlockShape };

// The convolution whose patches the input holds.
Geometry patch_geometry(const OpView& op) {
  const Shape input = op.input_shape(0);
  op.require(input.size() == 3, {"the input has the shape {}", {input}},
             "give it the axes [batch, channels * block, blocks]");
  Geometry geometry{
      .batch = input[0], .inputs = op.dims(kImageShape), .taps = op.dims(kBlockShape)};
  require_length(op, "block_shape", geometry.taps.size(), geometry.rank());
  require_at_least(op, "image_shape", geometry.inputs, 1);
  require_at_least(op, "block_shape", geometry.taps, 1);
  geometry.slide_windows(op);
  geometry.channels_per_group = floor_div(input[1], product(geometry.taps));
  require_shape(
      op, 0,
      {input[0], geometry.channels_per_group * product(geometry.taps), product(geometry.outputs)});
  return geometry;
}

TensorType col2im_type(const OpView& op) {
  const Geometry geometry = patch_geometry(op);
  const DType type = op.input_type(0).element;
  op.require(!type.is_bool(), "it adds up bools", "cast them to integers");
  return {type, join({{geometry.batch, geometry.channels_per_group}, geometry.inputs})};
}

Scalar col2im_element(const OpView& op, const Index& at) {
  const Geometry geometry = patch_geometry(op);
  const TensorType type = op.output_type();
  // With no dilation, only every stride-th tap can reach a given pixel.
  Shape candidates = geometry.taps;
  for (size_t k = 0; k < geometry.rank(); ++k) {
    const Window& window = geometry.windows[k];
    if (window.dilation == 1) candidates[k] = ceil_div(candidates[k], window.stride);
  }
  const auto contribution = [&](const Index& nth) {
    Index taps, blocks;
    Dim reaches = 1;
    for (size_t k = 0; k < geometry.rank(); ++k) {
      const Window& window = geometry.windows[k];
      const Dim padded = at[kFirstSpatial + k] + window.pad;
      const Dim tap =
          window.dilation == 1 ? nth[k] * window.stride + floor_mod(padded, window.stride) : nth[k];
      const Dim start = padded - tap * window.dilation, block = floor_div(start, window.stride);
      reaches = both(both(reaches, equal(block * window.stride, start)),
                     both(less(tap, geometry.taps[k]), in_range(block, geometry.outputs[k])));
      taps.push_back(tap);
      blocks.push_back(block);
    }
    const Scalar value = widen(
        op.load_as(0, join({slice(type.shape, 0, kFirstSpatial), geometry.taps, geometry.outputs}),
                   join({slice(at, 0, kFirstSpatial), taps, blocks}), reaches));
    return select(reaches, value, like(value, 0));
  };
  return cast(type.element, combine_taps(op, type.shape, candidates, Op::kAdd, contribution));
}

enum UnpoolInput : uint8_t { kIndices = 1, kOutputShape };

// The least that the pool could have had. The indices count its elements.
Shape unpooled_shape(const OpView& op) {
  const Shape spatial = occupied_spatial_axes(op);
  const WindowAttributes attributes(op, spatial.size());
  const Integers kernel = list_attribute(op, "kernel_shape", spatial.size(), 1);
  Shape shape = slice(op.input_shape(0), 0, kFirstSpatial);
  for (size_t k = 0; k < spatial.size(); ++k) {
    shape.push_back((spatial[k] - 1) * attributes.strides[k] + kernel[k] - attributes.total_pad(k));
    op.require(less(0, shape.back()),
               {"an input extent of {} gives an output extent of {}", {spatial[k], shape.back()}},
               "use a larger input, or less padding");
  }
  return shape;
}

TensorType max_unpool_type(const OpView& op) {
  require_shape(op, kIndices, op.input_shape(0));
  const Shape least = unpooled_shape(op);
  const Shape wanted = op.has_input(kOutputShape) ? op.dims(kOutputShape) : least;
  require_length(op, "output_shape", wanted.size(), least.size());
  for (size_t k = 0; k < least.size(); ++k) {
    op.require(at_most(least[k], wanted[k]),
               {"'output_shape' is {}, but its windows cover {}", {wanted, least}},
               "make it at least as large");
  }
  return {op.input_type(0).element, wanted};
}

IndexOperand max_unpool_indices(const OpView& op) {
  const Shape shape = unpooled_shape(op);
  return {.input = kIndices,
          .extents = {product(shape)},
          .bounds = "the elements of " + to_string(shape),
          .counts_from_end = false};
}

Scalar max_unpool_element(const OpView& op, const Index& at) {
  const Shape shape = unpooled_shape(op);
  const TensorType flat{op.input_type(0).element, {product(shape)}};
  const Shape given = {op.input_type(0).size()};
  const Scalar value = op.load_as(0, given, axes(1)), zero = like(value, 0);
  // A pool's windows that chose the same element hold the same value, so any order will do.
  const Reduction place{.extents = {1},
                        .factors = {value},
                        .form = Reduction::Form::kPlace,
                        .target = position_in(flat.size(), op.load_as(kIndices, given, axes(1)))};
  const Array placed = op.temporary(flat, [&](const Array& array) {
    return std::vector{array.fill(zero), array.in_steps(given, place, {0})};
  });
  Dim inside = 1;
  for (size_t k = 0; k < shape.size(); ++k) {
    if (!op.proves(at_most(op.output_type().shape[k], shape[k]))) {
      inside = both(inside, less(at[k], shape[k]));
    }
  }
  return select(inside, placed.viewed_as(shape)(at, inside), zero);
}

constexpr OpDef kOps[] = {
    {.name = "Col2Im",
     .type = col2im_type,
     .lower = col2im_element,
     .shape_operands = operands({kImageShape, kBlockShape})},
    {.name = "MaxUnpool",
     .type = max_unpool_type,
     .lower = max_unpool_element,
     .shape_operands = operands({kOutputShape}),
     .indices = max_unpool_indices},
};

}  // namespace

std::span<const OpDef> unpooling_ops() { return kOps; }

}  // namespace fluorite
