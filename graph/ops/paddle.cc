// The transposed convolutions of PaddlePaddle 3.3.

#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// The leading and the trailing pad of each axis in turn.
Integers paired_pads(const OpView& op, size_t rank) {
  const bool is_symmetric = op.attribute<Integers>("paddings").value_or(Integers()).size() == rank;
  if (!is_symmetric) return list_attribute(op, "paddings", 2 * rank, 0);
  Integers pairs;
  for (const int64_t pad : list_attribute(op, "paddings", rank, 0))
    pairs.insert(pairs.end(), 2, pad);
  return pairs;
}

// Empty if the node gives none.
Shape wanted_size(const OpView& op, size_t input, size_t rank) {
  if (op.has_input(input) && !op.attribute<Integers>("output_size").value_or(Integers()).empty()) {
    op.reject({.cause = "it has 'output_size' as both an attribute and an input",
               .remedy = "remove one of them"});
  }
  Shape size = op.dims("output_size", input).value_or(Shape());
  if (!size.empty()) require_length(op, "output_size", size.size(), rank);
  return size;
}

template <size_t kRank, bool kHasBias>
Geometry transposed(const OpView& op) {
  const Shape data = op.input_shape(0);
  op.require(data.size() == kRank + 2, {"the input has the shape {}", {data}},
             kRank == 2 ? "give it a rank of 4" : "give it a rank of 5");
  const std::string format = op.choice("data_format", {"NCHW", "NCDHW", "NHWC", "NDHWC"});
  Geometry geometry = read_operands(op, {.transposed = true,
                                         .channels_last = format.ends_with('C'),
                                         .has_bias = kHasBias,
                                         .groups = op.integer("groups", 1)});
  const std::string algorithm = op.choice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
  const Integers strides = list_attribute(op, "strides", kRank, 1);
  const Integers dilations = list_attribute(op, "dilations", kRank, 1);
  const Integers pads = paired_pads(op, kRank);
  const Shape wanted = wanted_size(op, kHasBias ? 3 : 2, kRank);
  const Integers extras =
      wanted.empty() ? list_attribute(op, "output_padding", kRank, 0) : Integers(kRank);

  for (size_t axis = 0; axis < kRank; ++axis) {
    const Dim &input = geometry.inputs[axis], &taps = geometry.taps[axis];
    Window window{.stride = strides[axis], .dilation = algorithm == "SAME" ? 1 : dilations[axis]};
    Dim cropped = 0;
    if (algorithm == "EXPLICIT") {
      window.pad = pads[2 * axis];
      cropped = window.pad + pads[2 * axis + 1];
    } else if (algorithm == "SAME") {
      // Paddle pads as it would for a forward convolution of the input.
      cropped = max(taps - floor_mod(input - 1, window.stride) - 1, 0);
      window.pad = floor_div(cropped, 2);
    }
    const Dim base = (input - 1) * window.stride + window.dilation * (taps - 1) + 1 - cropped;
    check_output_padding(op, extras[axis], window);
    const Dim output = wanted.empty() ? base + extras[axis] : wanted[axis];
    if (!wanted.empty()) {
      op.require(in_range(output - base, window.stride),
                 {"'output_size' asks for {}, but an input extent of {} gives from {} to {}",
                  {output, input, base, base + window.stride - 1}},
                 "keep 'output_size' in that range");
    }
    geometry.add_window(op, window, output);
  }
  return geometry;
}

template <size_t kRank, bool kHasBias>
constexpr OpDef row(std::string_view name) {
  return {.domain = "paddle",
          .name = name,
          .type = convolution_type<transposed<kRank, kHasBias>>,
          .lower = convolution_stages<transposed<kRank, kHasBias>>,
          .shape_operands = operands({kHasBias ? 3 : 2}),
          .geometry = transposed<kRank, kHasBias>};
}

constexpr OpDef kOps[] = {
    row<2, false>("conv2d_transpose"),
    row<2, true>("conv2d_transpose_bias"),
    row<3, false>("conv3d_transpose"),
};

}  // namespace

std::span<const OpDef> paddle_ops() { return kOps; }

}  // namespace fluorite
