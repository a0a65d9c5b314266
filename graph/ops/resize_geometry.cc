#include "graph/ops/resize_geometry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/host.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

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

bool has_scales(const OpView& op) { return constant_scales(op) || is_given(op, scales_input(op)); }

// An extent is floor(input * scale), multiplied in float32. This is its formula, if that product is
// always exact or always rounds to a whole number, as it does for any extent below two million.
std::optional<Dim> scaled_extent(const Dim& extent, double scale) {
  if (!(0 < scale && scale <= kMaxElements)) return std::nullopt;
  if (const std::optional<int64_t> known = extent.constant()) {
    return static_cast<int64_t>(static_cast<float>(*known) * static_cast<float>(scale));
  }
  int64_t common = 0;
  for (const Term& term : extent.terms()) common = std::gcd(common, term.coefficient);
  const double ratio = scale * static_cast<double>(common), whole = std::round(ratio);
  if (whole * (1 - 0x1p-25) <= ratio && ratio <= whole * (1 + 0x1p-24) && whole <= kMaxElements) {
    return floor_div(extent, common) * static_cast<int64_t>(whole);
  }
  int exponent = 0;
  const double eighths = std::frexp(scale, &exponent) * 8;
  if (eighths != std::floor(eighths) || exponent < -30 || exponent > 3) return std::nullopt;
  return floor_div(extent * static_cast<int64_t>(eighths), int64_t{1} << (3 - exponent));
}

// Of the kth listed axis.
std::optional<Dim> extent_formula(const OpView& op, const Axes& listed, size_t k) {
  const std::optional<std::vector<double>> scales = constant_scales(op);
  if (!scales || k >= scales->size()) return std::nullopt;
  return scaled_extent(op.input_shape(kData)[listed[k]], (*scales)[k]);
}

// A kernel works out each extent, and then one of these for the host to refuse.
enum ScaleFault : uint8_t { kNoFault, kDisputed, kOutOfRange };

void check_scales(const OpView& op, size_t count) {
  constexpr char kRemedy[] = "keep each positive, and each extent that it gives below 2^31";
  if (const std::optional<std::vector<double>> scales = constant_scales(op)) {
    require_length(op, "scales", scales->size(), count);
    if (!std::ranges::all_of(*scales, [](double x) { return 0 < x && x <= kMaxElements; })) {
      op.reject({.cause = fmt::format("'scales' is {}", *scales), .remedy = kRemedy});
    }
  } else {
    require_shape(op, scales_input(op), {static_cast<int64_t>(count)});
  }
  if (op.node().symbols.empty()) return;
  op.require(not_equal(op.count(count), kOutOfRange), "one of its scales is out of range", kRemedy);
  op.require(not_equal(op.count(count), kDisputed),
             "it aligns corners at a scale that gives a fractional extent, which ONNX's text and "
             "its reference do differently",
             "give it 'sizes'");
}

Shape extents_from_scales(const OpView& op, const Axes& listed) {
  check_scales(op, listed.size());
  Shape outputs;
  for (size_t k = 0; k < listed.size(); ++k) {
    const std::optional<Dim> formula = extent_formula(op, listed, k);
    outputs.push_back(formula ? *formula : op.count(k));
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
  axis.is_outside = at < real(0) || at > last;
  axis.coordinate = max(real(0), min(last, at));
}

}  // namespace

std::string coordinate_mode(const OpView& op) {
  if (op.opset() < kOpsetOfCoordinateModes) return "asymmetric";
  return op.choice("coordinate_transformation_mode",
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

size_t resize_counts(const OpView& op) {
  if (!has_scales(op)) return 0;
  const Axes listed = listed_axes(op);
  for (size_t k = 0; k < listed.size(); ++k) {
    if (!extent_formula(op, listed, k)) return listed.size() + 1;
  }
  return 0;
}

void bind_resized_extents(const OpView& op) {
  if (op.node().symbols.empty()) return;
  const Axes listed = listed_axes(op);
  Scalar fault = int32(kNoFault), entry = fault;
  Shape symbols;
  for (const size_t axis : listed) {
    const Scalar scale = scale_of(op, listed, symbols.size());
    const Scalar scaled = scale * real(op.input_shape(kData)[axis]);
    const Scalar is_valid = like(scale, 0) < scale && scaled < like(scale, kMaxElements);
    const Scalar extent = select(is_valid, apply(Op::kFloor, scaled), like(scale, 0));
    const ScaleFault if_cut =
        coordinate_mode(op) == "align_corners" && !constant_scales(op) ? kDisputed : kNoFault;
    fault = max(fault, select(is_valid, select(extent < scaled, int32(if_cut), int32(kNoFault)),
                              int32(kOutOfRange)));
    entry = select(equal(Dim::axis(0), std::ssize(symbols)), cast(kInt32, extent), entry);
    symbols.push_back(op.count(symbols.size()));
  }
  entry = select(equal(Dim::axis(0), std::ssize(symbols)), fault, entry);
  symbols.push_back(op.count(symbols.size()));
  op.host().bind(op.tabulate({std::ssize(symbols)}, entry), symbols);
}

Shape resized_shape(const OpView& op) {
  op.require(has_scales(op) != is_given(op, kSizes), "it needs exactly one of 'scales' and 'sizes'",
             "give one, and leave the other out");
  const Axes listed = listed_axes(op);
  if (crops(op)) require_shape(op, kRoi, {2 * std::ssize(listed)});

  Shape shape = op.input_shape(kData), inputs;
  for (const size_t axis : listed) inputs.push_back(shape[axis]);
  const Shape outputs =
      has_scales(op) ? extents_from_scales(op, listed) : extents_from_sizes(op, inputs);
  for (size_t k = 0; k < listed.size(); ++k) {
    shape[listed[k]] = outputs[k];
    if (has_scales(op) || inputs[k] == outputs[k]) continue;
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
