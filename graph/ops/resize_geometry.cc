#include "graph/ops/resize_geometry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/ops/arithmetic.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

enum ResizeInput : uint8_t { kData, kRoi, kScales, kSizes };

constexpr int kOpsetOfCoordinateModes = 11;

size_t scales_input(const OpView& op) { return op.opset() < kOpsetOfCoordinateModes ? 1 : kScales; }

// An empty tensor stands for one that is left out.
bool is_given(const OpView& op, size_t input) {
  return op.has_input(input) && op.input_type(input).size() != 0;
}

bool crops(const OpView& op) { return coordinate_mode(op) == "tf_crop_and_resize"; }

std::string aspect_policy(const OpView& op) {
  return op.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
}

// The axes that the scales, the sizes and the region list.
Axes listed_axes(const OpView& op) {
  const size_t rank = op.input_type(kData).rank();
  const Integers written = op.attribute<Integers>("axes").value_or(Integers());
  return op.distinct_axes(written.empty() ? first_axes(rank) : written, rank);
}

std::optional<std::vector<double>> constant_scales(const OpView& op) {
  if (auto attribute = op.attribute<std::vector<double>>("scales")) return attribute;
  return is_given(op, scales_input(op)) ? op.reals(scales_input(op)) : std::nullopt;
}

// floor(extent * scale), exactly: a float is a whole number over a power of two.
Dim scaled_extent(const Dim& extent, double scale) {
  if (scale * kMaxElements < 1) return 0;
  int64_t denominator = 1;
  for (; scale != std::floor(scale); scale *= 2) denominator *= 2;
  // No extent is so long that the error in a scale like 1/300 adds up to a whole element.
  Facts facts;
  facts.assume(in_range(extent, kMaxElements + 1));
  const Dim exact = floor_div(extent * static_cast<int64_t>(scale), denominator);
  return facts.simplify(exact);
}

Shape extents_from_scales(const OpView& op, const Shape& inputs) {
  const std::optional<std::vector<double>> scales = constant_scales(op);
  if (!scales) {
    throw Unsupported(describe(op.node()), {.cause = "its scales are not constants",
                                            .remedy = "make them constants, or give 'sizes'"});
  }
  require_length(op, "scales", scales->size(), inputs.size());
  Shape outputs;
  for (const double scale : *scales) {
    if (!(scale > 0 && scale <= kMaxElements)) {
      op.reject({.cause = fmt::format("'scales' is {}", *scales),
                 .remedy = "keep each of its entries positive, and below 2^31"});
    }
    outputs.push_back(scaled_extent(inputs[outputs.size()], scale));
  }
  return outputs;
}

Shape extents_from_sizes(const OpView& op, const Shape& inputs) {
  Shape sizes = op.dims(kSizes);
  require_length(op, "sizes", sizes.size(), inputs.size());
  require_at_least(op, "sizes", sizes, 0);
  const std::string policy = aspect_policy(op);
  if (policy == "stretch") return sizes;

  Shape outputs;
  for (const Dim& extent : inputs) {
    op.require(less(0, extent), {"the extents {} have no aspect ratio", {inputs}},
               "keep each at least 1");
    const auto at_scale_of = [&](size_t k) {
      return floor_div(2 * extent * sizes[k] + inputs[k], 2 * inputs[k]);
    };
    Dim& output = outputs.emplace_back(at_scale_of(0));
    for (size_t k = 1; k < inputs.size(); ++k) {
      output = policy == "not_larger" ? min(output, at_scale_of(k)) : max(output, at_scale_of(k));
    }
  }
  return outputs;
}

Scalar real(const Dim& number) { return number_of(kFloat32, number); }

// Of the kth listed axis.
Scalar scale_of(const OpView& op, const Axes& listed, size_t k) {
  if (const auto scales = constant_scales(op)) return Scalar::constant(kFloat32, (*scales)[k]);
  if (!is_given(op, kSizes)) return op.load(scales_input(op), {static_cast<int64_t>(k)});
  const Shape sizes = op.dims(kSizes), input = op.input_shape(kData);
  const auto ratio = [&](size_t j) { return real(sizes[j]) / real(input[listed[j]]); };
  Scalar scale = ratio(k);
  const std::string policy = aspect_policy(op);
  for (size_t j = 0; policy != "stretch" && j < listed.size(); ++j) {
    scale = apply(policy == "not_larger" ? Op::kMin : Op::kMax, scale, ratio(j));
  }
  return scale;
}

std::optional<int64_t> whole_factor(const OpView& op, size_t k, size_t count, const Dim& input,
                                    const Dim& output) {
  if (crops(op)) {
    const std::optional<std::vector<double>> region = op.reals(kRoi);
    if (!region || (*region)[k] != 0 || (*region)[count + k] != 1) return std::nullopt;
  }
  const std::optional<int64_t> factor =
      input == output ? 1 : exact_quotient(output, input).value_or(0).constant();
  if (!factor || *factor < 1) return std::nullopt;
  const std::optional<std::vector<double>> scales = constant_scales(op);
  const bool is_scale = scales ? (*scales)[k] == static_cast<double>(*factor)
                               : is_given(op, kSizes) && aspect_policy(op) == "stretch";
  return is_scale ? factor : std::nullopt;
}

Scalar coordinate(const std::string& mode, const Dim& at, const Dim& input, const Dim& output,
                  const Scalar& scale) {
  const Scalar x = real(at), half = like(x, 0.5);
  if (mode == "asymmetric") return x / scale;
  if (mode == "align_corners") return x * real(input - 1) / real(max(output - 1, 1));
  if (mode == "tf_half_pixel_for_nn") return (x + half) / scale;
  if (mode == "half_pixel_symmetric") {
    const Scalar covered = real(output) / (scale * real(input));
    const auto wide = [](const Scalar& value) { return cast(kFloat64, value); };
    const Scalar margin = real(input) * half * (real(1) - covered);
    return cast(kFloat32, wide(margin) + wide(x + half) / wide(scale) - wide(half));
  }
  const Scalar centred = (x + half) / scale - half;
  return mode == "pytorch_half_pixel" ? select(less(1, output), centred, real(0)) : centred;
}

void crop(ResizedAxis& axis, const Scalar& start, const Scalar& end) {
  const Scalar last = real(axis.input - 1), x = real(Dim::axis(axis.axis));
  const Scalar spread = start * last + x * (end - start) * last / real(axis.output - 1);
  const Scalar at = select(less(1, axis.output), spread, like(x, 0.5) * (start + end) * last);
  axis.is_outside = apply(Op::kOr, at<real(0), at> last);
  axis.coordinate = max(real(0), min(last, at));
}

}  // namespace

std::string coordinate_mode(const OpView& op) {
  if (op.opset() < kOpsetOfCoordinateModes) return "asymmetric";
  return op.choice("coordinate_transformation_mode",
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

Shape resized_shape(const OpView& op) {
  const bool has_scales = constant_scales(op) || is_given(op, scales_input(op));
  op.require(has_scales != is_given(op, kSizes), "it needs exactly one of 'scales' and 'sizes'",
             "give one, and leave the other out");
  const Axes listed = listed_axes(op);
  if (crops(op)) require_shape(op, kRoi, {2 * std::ssize(listed)});

  Shape shape = op.input_shape(kData), inputs;
  for (const size_t axis : listed) inputs.push_back(shape[axis]);
  const Shape outputs =
      has_scales ? extents_from_scales(op, inputs) : extents_from_sizes(op, inputs);
  for (size_t k = 0; k < listed.size(); ++k) {
    shape[listed[k]] = outputs[k];
    if (has_scales || inputs[k] == outputs[k]) continue;
    op.require(either(less(0, inputs[k]), equal(outputs[k], 0)),
               {"an empty axis cannot be resized to {}", {outputs[k]}},
               "give it at least one element");
  }
  return shape;
}

std::vector<ResizedAxis> resized_axes(const OpView& op) {
  const Axes listed = listed_axes(op);
  const std::string mode = coordinate_mode(op);
  std::vector<ResizedAxis> resized;
  for (size_t axis = 0; axis < op.input_type(kData).rank(); ++axis) {
    const size_t k = std::ranges::find(listed, axis) - listed.begin();
    if (k == listed.size()) continue;
    const Dim input = op.input_shape(kData)[axis];
    const Dim output = op.simplify(op.output_type().shape[axis]);
    const std::optional<int64_t> factor = whole_factor(op, k, listed.size(), input, output);
    if (factor == 1) continue;
    const Scalar scale = scale_of(op, listed, k);
    resized.push_back({.axis = axis,
                       .input = input,
                       .output = output,
                       .scale = scale,
                       .factor = factor,
                       .coordinate = coordinate(mode, Dim::axis(axis), input, output, scale)});
    if (!crops(op)) continue;
    const auto bound = [&](size_t entry) {
      return cast(kFloat32, op.load(kRoi, {static_cast<int64_t>(entry)}));
    };
    crop(resized.back(), bound(k), bound(listed.size() + k));
  }
  return resized;
}

}  // namespace fluorite
