#include "graph/ops/geometry.h"

#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr size_t kData = 0;

// Reorders a shape or an index from channels first to the convention's layout.
Shape in_layout(Shape entries, const Convention& convention) {
  if (convention.channels_last)
    std::rotate(entries.begin() + 1, entries.begin() + 2, entries.end());
  return entries;
}

Scalar load_data(const OpView& op, const Geometry& geometry, const Index& at) {
  const Convention& convention = geometry.convention;
  if (!convention.channels_last) return op.load(kData, at);
  const Dim channels = convention.groups * geometry.channels_per_group;
  return op.precompute(join({{geometry.batch, channels}, geometry.inputs}),
                       op.load(kData, in_layout(axes(at.size()), convention)), at);
}

Reduction sum_of_products(const OpView& op, const Geometry& geometry) {
  const ContractionAxes named{.rank = geometry.rank()};
  const Dim group = Dim::axis(ContractionAxes::kGroup);
  const Dim feature = Dim::axis(ContractionAxes::kFeature), channel = Dim::axis(named.channel());
  Index data_at = {Dim::axis(ContractionAxes::kBatch),
                   group * geometry.channels_per_group + channel};
  Index weight_at = geometry.convention.transposed
                        ? Index{data_at[1], feature}
                        : Index{group * geometry.features_per_group + feature, channel};
  for (size_t window = 0; window < named.rank; ++window) {
    data_at.push_back(Dim::axis(named.input(window)));
    weight_at.push_back(Dim::axis(named.tap(window)));
  }
  return {.extents = join({{geometry.channels_per_group}, geometry.inputs, geometry.taps}),
          .factors = {widen(load_data(op, geometry, data_at)),
                      widen(op.load(geometry.convention.weight, weight_at))},
          .windows = geometry.windows};
}

}  // namespace

Shape occupied_spatial_axes(const OpView& op) {
  const Shape input = op.input_shape(kData);
  const auto require = [&](const Dim& condition) {
    op.require(condition, {"the input has the shape {}", {input}},
               "give it a batch, channels, and spatial axes of at least one element");
  };
  require(input.size() > kFirstSpatial);
  for (const Dim& extent : slice(input, kFirstSpatial)) require(less(0, extent));
  return slice(input, kFirstSpatial);
}

WindowAttributes::WindowAttributes(const OpView& op, size_t rank)
    : strides(list_attribute(op, "strides", rank, 1)),
      dilations(list_attribute(op, "dilations", rank, 1)),
      pads(list_attribute(op, "pads", 2 * rank, 0)),
      mode(op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
  if (mode != "NOTSET" && pads != Integers(2 * rank, 0)) {
    op.reject({.cause = "it has both 'pads' and 'auto_pad'", .remedy = "remove one of them"});
  }
}

Window WindowAttributes::window(size_t axis) const {
  return {.stride = strides[axis], .dilation = dilations[axis], .pad = pads[axis]};
}

Dim WindowAttributes::total_pad(size_t axis) const {
  return Dim(pads[axis]) + pads[strides.size() + axis];
}

Dim WindowAttributes::leading_share(const Dim& total) const {
  return mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
}

Dim WindowAttributes::padding(size_t axis, const Dim& input, const Dim& taps) const {
  if (!is_same()) return total_pad(axis);
  const Dim last_start = (ceil_div(input, strides[axis]) - 1) * strides[axis];
  return max(last_start + reach_of(taps, dilations[axis]) - input, 0);
}

std::pair<Window, Dim> WindowAttributes::slide(size_t axis, const Dim& input,
                                               const Dim& taps) const {
  Window placed = window(axis);
  const Dim total = padding(axis, input, taps);
  if (!is_same()) {
    return {placed, floor_div(input + total - reach_of(taps, placed.dilation), placed.stride) + 1};
  }
  placed.pad = leading_share(total);
  return {placed, ceil_div(input, placed.stride)};
}

void Geometry::add_window(const OpView& op, Window window, const Dim& output) {
  op.require(
      less(0, output),
      {"an input extent of {} gives an output extent of {}", {inputs[windows.size()], output}},
      convention.transposed ? "use a larger input, or crop less of the output"
                            : "use a larger input, or pad it more");
  window.pad = op.simplify(window.pad);
  window.transposed = convention.transposed;
  windows.push_back(std::move(window));
  outputs.push_back(op.simplify(output));
}

void Geometry::slide_windows(const OpView& op) {
  const WindowAttributes attributes(op, rank());
  for (size_t axis = 0; axis < rank(); ++axis) {
    const auto [window, output] = attributes.slide(axis, inputs[axis], taps[axis]);
    add_window(op, window, output);
  }
}

Geometry read_operands(const OpView& op, const Convention& convention) {
  const Shape data = op.input_shape(kData), weight = op.input_shape(convention.weight);
  op.require(data.size() > kFirstSpatial && data.size() == weight.size(),
             {"the input has the shape {} and the weight {}", {data, weight}},
             "give both the same rank, of at least 3");
  const Dim groups = convention.groups;
  op.require(
      both(less(0, groups), equal(floor_mod(weight[0], groups), 0)),
      {"'group' is {}, which does not divide the first extent of the weight {}", {groups, weight}},
      "make 'group' a positive divisor of the numbers of input and output channels");
  const Dim& channels = convention.channels_last ? data.back() : data[1];
  const Dim expected = convention.transposed ? weight[0] : weight[1] * groups;
  op.require(
      equal(channels, expected),
      {"the input has {} channels, but the weight {} is for {}", {channels, weight, expected}},
      convention.transposed
          ? "lay the weight out as [input channels, output channels / group, kernel...]"
          : "lay the weight out as [output channels, input channels / group, kernel...]");

  const Dim shared_out = floor_div(op.simplify(weight[0]), groups), whole = op.simplify(weight[1]);
  Geometry geometry{.convention = convention,
                    .batch = data[0],
                    .channels_per_group = convention.transposed ? shared_out : whole,
                    .features_per_group = convention.transposed ? whole : shared_out,
                    .inputs = convention.channels_last ? slice(data, 1, data.size() - 1)
                                                       : slice(data, kFirstSpatial),
                    .taps = slice(weight, kFirstSpatial)};
  for (const Dim& extent : join({geometry.inputs, geometry.taps})) {
    op.require(less(0, extent),
               {"the input {} or the weight {} has an empty spatial axis", {data, weight}},
               "keep every spatial extent at least 1");
  }
  if (const auto kernel = op.attribute<Integers>("kernel_shape")) {
    require_shape(op, convention.weight,
                  join({slice(weight, 0, kFirstSpatial), {kernel->begin(), kernel->end()}}));
    geometry.taps = slice(op.input_shape(convention.weight), kFirstSpatial);
  }
  if (convention.has_bias)
    require_shape(op, convention.bias, {groups * geometry.features_per_group});
  return geometry;
}

Integers list_attribute(const OpView& op, std::string_view name, size_t length, int64_t least) {
  Integers list = op.attribute<Integers>(name).value_or(Integers());
  if (list.empty()) list.assign(length, least);
  require_length(op, name, list.size(), length);
  require_at_least(op, name, Shape(list.begin(), list.end()), least);
  return list;
}

void check_output_padding(const OpView& op, int64_t extra, const Window& window) {
  op.require(extra < std::max(window.stride, window.dilation),
             {"'output_padding' is {} where the stride is {} and the dilation {}",
              {extra, window.stride, window.dilation}},
             "keep it below the stride or the dilation");
}

TensorType convolution_type(const OpView& op, const Geometry& geometry) {
  const Dim features = geometry.convention.groups * geometry.features_per_group;
  return {op.input_type(kData).element,
          in_layout(join({{geometry.batch, features}, geometry.outputs}), geometry.convention)};
}

Stage convolution_stage(const OpView& op, const Geometry& geometry) {
  const Convention& convention = geometry.convention;
  const DType type = op.output_type().element;
  const Shape extents =
      join({{geometry.batch, convention.groups, geometry.features_per_group}, geometry.outputs});
  const Index at = axes(extents.size());
  const Dim feature =
      at[ContractionAxes::kGroup] * geometry.features_per_group + at[ContractionAxes::kFeature];

  Scalar sum = Scalar::reduced(working_type(type));
  if (convention.has_bias) sum = sum + widen(op.load(convention.bias, {feature}));
  if (convention.channels_last) {
    // Contractions are fast with channels first, so each side gets a transpose.
    const Scalar result =
        op.precompute(extents, cast(type, sum), at, sum_of_products(op, geometry));
    return op.fill_part(0, extents, join({{at[0]}, slice(at, 3), {feature}}), result);
  }
  Stage stage = op.fill(0, extents, cast(type, sum));
  stage.reduction = sum_of_products(op, geometry);
  return stage;
}

}  // namespace fluorite
