#pragma once

// What every spelling of a convolution shares. Its inputs are the data, the weight and the bias.
// Pools slide their windows in the same way.

#include <string>
#include <string_view>
#include <utility>

#include "graph/op_view.h"

namespace fluorite {

// Data and weights have two axes before their spatial ones.
inline constexpr size_t kFirstSpatial = 2;

// Of the first input, which must have some, and none of them empty.
Shape occupied_spatial_axes(const OpView& op);

// ONNX's attributes for placing windows on `rank` spatial axes.
struct WindowAttributes {
  WindowAttributes(const OpView& op, size_t rank);

  // As written, whatever `mode` says.
  Window window(size_t axis) const;
  Dim total_pad(size_t axis) const;

  bool is_same() const { return mode.starts_with("SAME"); }
  Dim leading_share(const Dim& total) const;
  // The padding at both ends together, where `mode` may ask for it.
  Dim padding(size_t axis, const Dim& input, const Dim& taps) const;
  // The window that slides along an input, and the number of its positions.
  std::pair<Window, Dim> slide(size_t axis, const Dim& input, const Dim& taps) const;

  Integers strides, dilations, pads;
  std::string mode;
};

// From a window's first tap to its last.
inline Dim reach_of(const Dim& taps, int64_t dilation) { return dilation * (taps - 1) + 1; }

// What a spelling says before any extent is worked out.
struct Convention {
  bool transposed = false;
  bool channels_last = false;  // Of the data and the result. The weight's layout is fixed.
  bool has_bias = false;
  int64_t groups = 1;
  size_t weight = 1, bias = 2;  // Among the node's inputs.
};

struct Geometry {
  Convention convention;
  Dim batch, channels_per_group, features_per_group;
  Shape inputs, taps;
  Shape outputs;
  std::vector<Window> windows;

  size_t rank() const { return inputs.size(); }
  // Checks and appends the next spatial axis.
  void add_window(const OpView& op, Window window, const Dim& output);
  // The same for every axis, from ONNX's attributes.
  void slide_windows(const OpView& op);
};

// Checks the operands against each other. The result has no windows yet.
Geometry read_operands(const OpView& op, const Convention& convention);

// An attribute of `length` entries, which are at least `least` and default to it.
Integers list_attribute(const OpView& op, std::string_view name, size_t length, int64_t least);

void check_output_padding(const OpView& op, int64_t extra, const Window& window);

TensorType convolution_type(const OpView& op, const Geometry& geometry);
Stage convolution_stage(const OpView& op, const Geometry& geometry);

// A table row's two rules, for the spelling that `read` understands.
template <Geometry (*read)(const OpView&)>
TensorType convolution_type(const OpView& op) {
  return convolution_type(op, read(op));
}

template <Geometry (*read)(const OpView&)>
std::vector<Stage> convolution_stages(const OpView& op, size_t /*output*/) {
  return {convolution_stage(op, read(op))};
}

}  // namespace fluorite
