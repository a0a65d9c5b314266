#pragma once

// Where each element of a Resize or an Upsample lies in its input.

#include <optional>
#include <string>
#include <vector>

#include "graph/op_view.h"

namespace fluorite {

// For type rules: the checks, and the output's extents.
Shape resized_shape(const OpView& op);

// An extent that has no formula is worked out by a kernel, which the host waits for.
size_t resize_counts(const OpView& op);
void bind_resized_extents(const OpView& op);

std::string coordinate_mode(const OpView& op);

// For lowerings. Coordinates are float32, and rounded step by step as in ONNX Runtime, since
// a nearest neighbour can hang on the last bit.
struct ResizedAxis {
  size_t axis = 0;
  Dim input, output;
  Scalar scale;
  // Set if the scale is this whole number and the entire axis is read.
  std::optional<int64_t> factor;
  // Of the output's position along `axis`. Within the input if it was cropped.
  Scalar coordinate;
  // Where the crop leaves the input, for tf_crop_and_resize.
  std::optional<Scalar> is_outside;
};

// Those that may change, in order.
std::vector<ResizedAxis> resized_axes(const OpView& op);

}  // namespace fluorite
