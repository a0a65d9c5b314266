// Operators that read their input wherever another input says.

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/neighbours.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr size_t kGrid = 1;

Interpolation grid_interpolation(const OpView& op) {
  // Opset 20 renamed them, when it allowed any rank.
  const std::string mode = op.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  if (mode == "nearest") return Interpolation::kNearest;
  return mode.ends_with("cubic") ? Interpolation::kCubic : Interpolation::kLinear;
}

Beyond grid_padding(const OpView& op) {
  const std::string mode = op.choice("padding_mode", {"zeros", "border", "reflection"});
  if (mode != "reflection") return mode == "zeros" ? Beyond::kZeros : Beyond::kEdge;
  return op.flag("align_corners") ? Beyond::kMirrorOnEdge : Beyond::kMirrorPastEdge;
}

TensorType grid_sample_type(const OpView& op) {
  grid_interpolation(op);
  grid_padding(op);
  const Shape input = op.input_shape(0), grid = op.input_shape(kGrid);
  const Shape spatial = occupied_spatial_axes(op);
  op.require(grid.size() == input.size(),
             {"the input has the shape {} and the grid {}", {input, grid}},
             "give both the same rank");
  const Shape points = slice(grid, 1, grid.size() - 1);
  require_shape(op, kGrid, join({{input[0]}, points, {std::ssize(spatial)}}));
  return {op.input_type(0).element, join({slice(input, 0, kFirstSpatial), points})};
}

Scalar grid_sample_element(const OpView& op, const Index& at) {
  const Array images = op.input_array(0);
  const Shape spatial = slice(images.shape(), kFirstSpatial), grid = op.input_shape(kGrid);
  const Shape points = slice(grid, 0, grid.size() - 1);
  const DType type = interpolation_type(images.type.element);
  const bool copies = grid_interpolation(op) == Interpolation::kNearest;

  Neighbourhood neighbourhood;
  for (const Dim& extent : spatial) {
    // A grid lists the last axis first, and runs from -1 to 1.
    const int64_t column = std::ssize(spatial) - 1 - std::ssize(neighbourhood);
    const Scalar given = widen(op.load(kGrid, join({axes(points.size()), {column}})));
    const Scalar one = like(given, 1), half = like(given, 0.5);
    const Scalar point = op.flag("align_corners")
                             ? (given + one) * half * number_of(given.type(), extent - 1)
                             : ((given + one) * number_of(given.type(), extent) - one) * half;
    const Scalar here = op.tabulate(points, point)(join({{at[0]}, slice(at, kFirstSpatial)}));
    neighbourhood.push_back(neighbours_of(copies ? here : cast(type, here), extent,
                                          grid_interpolation(op), grid_padding(op)));
  }
  const Index start = join({slice(at, 0, kFirstSpatial), Index(spatial.size())});
  if (!copies) return round_to(images.type.element, mix(images, start, int32(0), neighbourhood));

  // No arithmetic touches the element, which a float might not hold.
  Scalar offset = int32(0), is_outside = Scalar::constant(kBool, int64_t{0});
  for (size_t k = 0; k < spatial.size(); ++k) {
    const auto& [position, weight] = neighbourhood[k].front();
    offset = offset + offset_along(spatial, k, position);
    is_outside = is_outside || weight < like(weight, 1);
  }
  const Scalar nearest = Scalar::load_offset(images.type.element, images.access(start), offset);
  return select(is_outside, like(nearest, 0), nearest);
}

enum DeformInput : uint8_t { kWeight = 1, kOffsets, kBias, kMask };

Geometry deform_geometry(const OpView& op) {
  Geometry geometry = read_operands(
      op, {.has_bias = op.has_input(kBias), .groups = op.integer("group", 1), .bias = kBias});
  geometry.slide_windows(op);
  return geometry;
}

TensorType deform_conv_type(const OpView& op) {
  const Geometry geometry = deform_geometry(op);
  const Dim groups = op.integer("offset_group", 1), channels = op.input_shape(0)[1];
  op.require(both(less(0, groups), equal(floor_mod(channels, groups), 0)),
             {"'offset_group' is {}, and there are {} channels", {groups, channels}},
             "make it a positive divisor of their number");
  const auto with_channels = [&](const Dim& count) {
    return join({{geometry.batch, groups * product(geometry.taps) * count}, geometry.outputs});
  };
  require_shape(op, kOffsets, with_channels(std::ssize(geometry.taps)));
  if (op.has_input(kMask)) require_shape(op, kMask, with_channels(1));
  return convolution_type(op, geometry);
}

// What each tap reads for each output: by batch, offset group, channel, taps and outputs.
Array deformed_patches(const OpView& op, const Geometry& geometry) {
  const Dim groups = op.integer("offset_group", 1);
  const Shape planes = {geometry.batch, groups, floor_div(op.input_shape(0)[1], groups)};
  const Shape shape = join({planes, geometry.taps, geometry.outputs});
  const size_t rank = geometry.rank();
  const Index at = axes(shape.size()), taps = slice(at, 3, 3 + rank), outputs = slice(at, 3 + rank);
  const auto for_tap = [&](size_t input, const Dim& count, const Dim& which) {
    return widen(op.load_as(input,
                            join({slice(planes, 0, 2), geometry.taps, {count}, geometry.outputs}),
                            join({slice(at, 0, 2), taps, {which}, outputs})));
  };

  Neighbourhood neighbourhood;
  for (size_t k = 0; k < rank; ++k) {
    const Window& window = geometry.windows[k];
    const Scalar offset = for_tap(kOffsets, std::ssize(taps), std::ssize(neighbourhood));
    const Dim regular = outputs[k] * window.stride + taps[k] * window.dilation - window.pad;
    neighbourhood.push_back(neighbours_of(number_of(offset.type(), regular) + offset,
                                          geometry.inputs[k], Interpolation::kLinear,
                                          Beyond::kZeros));
  }
  const Array images = op.input_array(0).viewed_as(join({planes, geometry.inputs}));
  const Scalar sample = mix(images, join({slice(at, 0, 3), Index(rank)}), int32(0), neighbourhood);
  return op.tabulate(shape, op.has_input(kMask) ? sample * for_tap(kMask, 1, 0) : sample);
}

std::vector<Stage> deform_conv_stages(const OpView& op, size_t output) {
  const Geometry geometry = deform_geometry(op);
  const Dim groups = geometry.convention.groups, features = geometry.features_per_group;
  const Dim depth = geometry.channels_per_group * product(geometry.taps);
  const Dim positions = product(geometry.outputs);
  const Array patches =
      deformed_patches(op, geometry).viewed_as({geometry.batch, groups, depth, positions});

  const ContractionAxes named{.rank = 1};
  const Dim group = Dim::axis(ContractionAxes::kGroup), term = Dim::axis(named.channel());
  const Dim feature = group * features + Dim::axis(ContractionAxes::kFeature);
  Scalar sum = Scalar::reduced(patches.type.element);
  if (geometry.convention.has_bias) sum = sum + widen(op.load(kBias, {feature}));
  Stage stage = op.fill(output, {geometry.batch, groups, features, positions},
                        cast(op.output_type().element, sum));
  stage.reduction = {
      .extents = {depth, positions, 1},
      .factors = {patches(
                      {Dim::axis(ContractionAxes::kBatch), group, term, Dim::axis(named.input(0))}),
                  widen(op.load_as(kWeight, {groups * features, depth}, {feature, term}))},
      .windows = {Window{}}};
  return {stage};
}

constexpr OpDef kOps[] = {
    {.name = "DeformConv", .type = deform_conv_type, .lower = deform_conv_stages},
    {.name = "GridSample", .type = grid_sample_type, .lower = grid_sample_element},
};

}  // namespace

std::span<const OpDef> warping_ops() { return kOps; }

}  // namespace fluorite
