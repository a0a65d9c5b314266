#pragma once

// What every spelling of a convolution shares. Its inputs are the data, the weight and the bias.

#include <string_view>

#include "graph/op_view.h"

namespace fluorite {

// What a spelling says before any extent is worked out.
struct Convention {
  bool transposed = false;
  bool channels_last = false;  // Of the data and the result. The weight's layout is fixed.
  bool has_bias = false;
  int64_t groups = 1;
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
