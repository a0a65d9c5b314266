#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// The attributes that Conv and ConvTranspose share.
struct Attributes {
  Attributes(const OpView& op, size_t rank)
      : strides(list_attribute(op, "strides", rank, 1)),
        dilations(list_attribute(op, "dilations", rank, 1)),
        pads(list_attribute(op, "pads", 2 * rank, 0)),
        mode(op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
    if (mode != "NOTSET" && op.attribute<Integers>("pads")) {
      op.reject({.cause = "it has both 'pads' and 'auto_pad'", .remedy = "remove one of them"});
    }
  }

  Window window(size_t axis) const {
    return {.stride = strides[axis], .dilation = dilations[axis], .pad = pads[axis]};
  }
  Dim total_pad(size_t axis) const { return Dim(pads[axis]) + pads[strides.size() + axis]; }
  bool is_same() const { return mode.starts_with("SAME"); }
  Dim leading_share(const Dim& total) const {
    return mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
  }

  Integers strides, dilations, pads;
  std::string mode;
};

Geometry read_onnx_operands(const OpView& op, bool transposed) {
  return read_operands(
      op,
      {.transposed = transposed, .has_bias = op.has_input(2), .groups = op.integer("group", 1)});
}

Geometry conv(const OpView& op) {
  Geometry geometry = read_onnx_operands(op, false);
  const Attributes attributes(op, geometry.rank());
  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    Window window = attributes.window(axis);
    const Dim& input = geometry.inputs[axis];
    const Dim reach = window.dilation * (geometry.taps[axis] - 1) + 1;
    Dim output = floor_div(input + attributes.total_pad(axis) - reach, window.stride) + 1;
    if (attributes.is_same()) {
      output = ceil_div(input, window.stride);
      window.pad = attributes.leading_share(max((output - 1) * window.stride + reach - input, 0));
    }
    geometry.add_window(op, window, output);
  }
  return geometry;
}

Geometry conv_transpose(const OpView& op) {
  Geometry geometry = read_onnx_operands(op, true);
  const Attributes attributes(op, geometry.rank());
  const Integers extras = list_attribute(op, "output_padding", geometry.rank(), 0);
  const std::optional<Integers> wanted = op.attribute<Integers>("output_shape");
  if (wanted) require_length(op, "output_shape", wanted->size(), geometry.rank());

  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    Window window = attributes.window(axis);
    check_output_padding(op, extras[axis], window);
    const Dim reach = window.dilation * (geometry.taps[axis] - 1) + 1 + extras[axis];
    const Dim full = (geometry.inputs[axis] - 1) * window.stride + reach;
    Dim output = full - attributes.total_pad(axis);
    if (wanted || attributes.is_same()) {
      output = wanted ? (*wanted)[axis] : full - max(reach - window.stride, 0);
      window.pad = attributes.leading_share(max(full - output, 0));
    }
    geometry.add_window(op, window, output);
  }
  return geometry;
}

constexpr OpDef kOps[] = {
    {.name = "Conv",
     .type = convolution_type<conv>,
     .lower = convolution_stages<conv>,
     .geometry = conv},
    {.name = "ConvTranspose",
     .type = convolution_type<conv_transpose>,
     .lower = convolution_stages<conv_transpose>,
     .geometry = conv_transpose},
};

}  // namespace

std::span<const OpDef> convolution_ops() { return kOps; }

}  // namespace fluorite
