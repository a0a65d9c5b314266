#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

Geometry read_onnx_operands(const OpView& op, bool transposed) {
  return read_operands(
      op,
      {.transposed = transposed, .has_bias = op.has_input(2), .groups = op.integer("group", 1)});
}

Geometry conv(const OpView& op) {
  Geometry geometry = read_onnx_operands(op, false);
  geometry.slide_windows(op);
  return geometry;
}

Geometry conv_transpose(const OpView& op) {
  Geometry geometry = read_onnx_operands(op, true);
  const WindowAttributes attributes(op, geometry.rank());
  const Integers extras = list_attribute(op, "output_padding", geometry.rank(), 0);
  const std::optional<Integers> wanted = op.attribute<Integers>("output_shape");
  if (wanted) require_length(op, "output_shape", wanted->size(), geometry.rank());

  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    Window window = attributes.window(axis);
    check_output_padding(op, extras[axis], window);
    const Dim reach = reach_of(geometry.taps[axis], window.dilation) + extras[axis];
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
