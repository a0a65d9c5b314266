#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum ConvInput : uint8_t { kData, kWeight, kBias };

// Data and weights have two axes before their spatial ones.
constexpr size_t kFirstSpatial = 2;

// A transposed convolution, whatever attributes spelled it.
struct Geometry {
  Dim batch, groups, channels_per_group, features_per_group;
  Shape inputs, taps, outputs;
  std::vector<Window> windows;
};

// An attribute of `length` entries, which are at least `least` and default to it.
Integers list_attribute(const OpView& op, std::string_view name, size_t length, int64_t least) {
  const Integers list = op.attribute<Integers>(name).value_or(Integers(length, least));
  require_length(op, name, list.size(), length);
  require_at_least(op, name, Shape(list.begin(), list.end()), least);
  return list;
}

Geometry read_operands(const OpView& op) {
  const Shape data = op.input_shape(kData);
  const Shape weight = op.input_shape(kWeight);
  op.require(data.size() > kFirstSpatial && data.size() == weight.size(),
             {"the input has the shape {} and the weight {}", {data, weight}},
             "give both the same rank, of at least 3");
  op.require(
      equal(data[1], weight[0]),
      {"the input has {} channels, but the weight {} is for {}", {data[1], weight, weight[0]}},
      "lay the weight out as [input channels, output channels / group, kernel...]");
  const Dim groups = op.integer("group", 1);
  op.require(both(less(0, groups), equal(floor_mod(weight[0], groups), 0)),
             {"'group' is {}, which does not divide the {} input channels", {groups, weight[0]}},
             "make 'group' a positive divisor of the number of input channels");

  Geometry geometry{.batch = data[0],
                    .groups = groups,
                    .channels_per_group = floor_div(op.simplify(weight[0]), groups),
                    .features_per_group = weight[1],
                    .inputs = slice(data, kFirstSpatial),
                    .taps = slice(weight, kFirstSpatial)};
  for (const Dim& extent : join({geometry.inputs, geometry.taps})) {
    op.require(less(0, extent),
               {"the input {} or the weight {} has an empty spatial axis", {data, weight}},
               "keep every spatial extent at least 1");
  }
  if (const auto kernel = op.attribute<Integers>("kernel_shape")) {
    require_shape(op, kWeight,
                  join({slice(weight, 0, kFirstSpatial), {kernel->begin(), kernel->end()}}));
  }
  if (op.has_input(kBias)) require_shape(op, kBias, {groups * geometry.features_per_group});
  return geometry;
}

Geometry conv_transpose_geometry(const OpView& op) {
  Geometry geometry = read_operands(op);
  const size_t rank = geometry.inputs.size();
  const Integers strides = list_attribute(op, "strides", rank, 1);
  const Integers dilations = list_attribute(op, "dilations", rank, 1);
  const Integers extras = list_attribute(op, "output_padding", rank, 0);
  const Integers pads = list_attribute(op, "pads", 2 * rank, 0);
  const std::optional<Integers> wanted = op.attribute<Integers>("output_shape");
  if (wanted) require_length(op, "output_shape", wanted->size(), rank);
  const std::string mode = op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && op.attribute<Integers>("pads")) {
    op.reject({.cause = "it has both 'pads' and 'auto_pad'", .remedy = "remove one of them"});
  }

  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = strides[axis];
    const int64_t dilation = dilations[axis];
    op.require(extras[axis] < std::max(stride, dilation),
               {"'output_padding' is {} where the stride is {} and the dilation {}",
                {extras[axis], stride, dilation}},
               "keep it below the stride or the dilation");
    const Dim reach = dilation * (geometry.taps[axis] - 1) + 1 + extras[axis];
    const Dim full = (geometry.inputs[axis] - 1) * stride + reach;

    Dim pad = pads[axis];
    Dim output = full - pad - pads[rank + axis];
    if (wanted || mode.starts_with("SAME")) {
      output = wanted ? (*wanted)[axis] : full - max(reach - stride, 0);
      const Dim cropped = max(full - output, 0);
      pad = mode == "SAME_UPPER" ? floor_div(cropped, 2) : ceil_div(cropped, 2);
    }
    op.require(
        less(0, output),
        {"an input extent of {} gives an output extent of {}", {geometry.inputs[axis], output}},
        "use a larger input, or crop less of the output");
    geometry.outputs.push_back(op.simplify(output));
    geometry.windows.push_back({.stride = stride, .dilation = dilation, .pad = op.simplify(pad)});
  }
  return geometry;
}

TensorType conv_transpose_type(const OpView& op) {
  const Geometry geometry = conv_transpose_geometry(op);
  const Dim features = geometry.groups * geometry.features_per_group;
  return {op.input_type(kData).element, join({{geometry.batch, features}, geometry.outputs})};
}

Stage contraction(const OpView& op, const Geometry& geometry) {
  const ContractionAxes named{.rank = geometry.windows.size()};
  const Dim group = Dim::axis(ContractionAxes::kGroup);
  const Dim feature = Dim::axis(ContractionAxes::kFeature);
  const Dim channel = group * geometry.channels_per_group + Dim::axis(named.channel());
  Index data_at = {Dim::axis(ContractionAxes::kBatch), channel};
  Index weight_at = {channel, feature};
  for (size_t window = 0; window < named.rank; ++window) {
    data_at.push_back(Dim::axis(named.input(window)));
    weight_at.push_back(Dim::axis(named.tap(window)));
  }

  const DType type = op.output_type().element;
  Scalar sum = Scalar::reduced(working_type(type));
  if (op.has_input(kBias)) {
    sum = sum + widen(op.load(kBias, {group * geometry.features_per_group + feature}));
  }
  const Shape extents =
      join({{geometry.batch, geometry.groups, geometry.features_per_group}, geometry.outputs});
  Stage stage = op.fill(0, extents, cast(type, sum));
  stage.reduction = {
      .extents = join({{geometry.channels_per_group}, geometry.inputs, geometry.taps}),
      .factors = {widen(op.load(kData, data_at)), widen(op.load(kWeight, weight_at))},
      .windows = geometry.windows};
  return stage;
}

std::vector<Stage> conv_transpose_stages(const OpView& op, size_t /*output*/) {
  return {contraction(op, conv_transpose_geometry(op))};
}

constexpr OpDef kOps[] = {
    {.name = "ConvTranspose", .type = conv_transpose_type, .lower = conv_transpose_stages},
};

}  // namespace

std::span<const OpDef> convolution_ops() { return kOps; }

}  // namespace fluorite
