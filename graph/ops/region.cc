// Pools over regions of interest. Each region is cut into the same grid of bins.

#include <array>
#include <cmath>

#include "graph/host.h"
#include "graph/indices.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/geometry.h"
#include "graph/ops/neighbours.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum RegionInput : uint8_t { kImages, kRegions, kBatchIndices };

// A region ends with x1, y1, x2 and y2.
constexpr int64_t kCorners = 4;
// Along one axis of one bin, so that no count overflows whatever a region says.
constexpr double kMostSamples = 1 << 15;

TensorType pooled_regions_type(const OpView& op, const Shape& bins, int64_t columns) {
  const TensorType images = op.input_type(kImages);
  op.require(occupied_spatial_axes(op).size() == 2, {"the input has the shape {}", {images.shape}},
             "give it the axes [batch, channels, height, width]");
  const Shape regions = op.input_shape(kRegions);
  require_shape(op, kRegions, {regions.empty() ? 1 : regions[0], columns});
  require_at_least(op, "the output's height and width", bins, 1);
  return {images.element, join({{regions[0], images.shape[1]}, bins})};
}

// Of the region on axis 0, in the input's pixels. Spatial axis 0 is y.
Scalar corner(const OpView& op, size_t axis, bool is_end) {
  const Dim column = op.input_shape(kRegions)[1] - (is_end ? 1 : 3) - static_cast<int64_t>(axis);
  const Scalar given = widen(op.load(kRegions, {Dim::axis(0), column}));
  return given * like(given, op.real("spatial_scale", 1));
}

// Lanes run along all of a region's bins, since one row of them is short.
class Bins {
 public:
  explicit Bins(const OpView& op) : op_(op), output_(op.output_type().shape) {}

  Dim regions() const { return output_[0]; }
  Dim count() const { return output_[2] * output_[3]; }
  Dim along(size_t axis) const { return output_[kFirstSpatial + axis]; }
  Dim place(const Dim& bin, size_t axis) const {
    return axis == 0 ? floor_div(bin, along(1)) : floor_mod(bin, along(1));
  }
  Shape shape() const { return {regions(), output_[1], count()}; }

  // The greatest of an int32 tensor, which the host waits for.
  Dim greatest(const Shape& shape, const Scalar& tensor) const {
    const Dim most = op_.host().add_symbol("samples");
    const Reduction all{.extents = shape, .factors = {tensor}, .combine = Op::kMax};
    op_.host().bind(op_.tabulate({}, max(int32(0), Scalar::reduced(kInt32)), all), {most});
    return most;
  }

  // Where the plane of the region and channel on axes 0 and 1 starts.
  static Index plane() { return {0, Dim::axis(1), 0, 0}; }
  Scalar image_offset(const Scalar& batch_index) const {
    const Shape images = op_.input_shape(kImages);
    return offset_along(images, 0, cast(kInt32, position_in(images[0], batch_index)));
  }

 private:
  const OpView& op_;
  Shape output_;
};

IndexOperand batch_operand(const OpView& op, size_t input) {
  IndexOperand operand = indices_along(op, input, 0);
  operand.counts_from_end = false;
  return operand;
}

bool takes_maximum(const OpView& op) { return op.choice("mode", {"avg", "max"}) == "max"; }

bool is_half_pixel(const OpView& op) {
  constexpr int kOpsetOfHalfPixels = 16;
  return op.opset() >= kOpsetOfHalfPixels &&
         op.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) ==
             "half_pixel";
}

TensorType roi_align_type(const OpView& op) {
  takes_maximum(op);
  is_half_pixel(op);
  require_at_least(op, "sampling_ratio", {op.integer("sampling_ratio", 0)}, 0);
  TensorType type = pooled_regions_type(
      op, {op.integer("output_height", 1), op.integer("output_width", 1)}, kCorners);
  require_shape(op, kBatchIndices, {type.shape[0]});
  return type;
}

IndexOperand roi_align_indices(const OpView& op) { return batch_operand(op, kBatchIndices); }

// Along one axis.
struct Samples {
  Scalar count;  // In each bin of the region on axis 0.
  Array points;  // By region, sample and bin.
};

Samples samples_along(const OpView& op, const Bins& bins, size_t axis) {
  const Scalar first = corner(op, axis, false);
  const Scalar shift = like(first, is_half_pixel(op) ? 0.5 : 0), start = first - shift;
  Scalar length = corner(op, axis, true) - shift - start;
  if (!is_half_pixel(op)) length = max(like(first, 1), length);
  const auto real = [&](const Dim& number) { return number_of(first.type(), number); };
  const Scalar bin = length / real(bins.along(axis));

  Dim most = op.integer("sampling_ratio", 0);
  Scalar count = real(most);
  if (most == 0) {
    const Scalar needed = max(real(0), min(like(bin, kMostSamples), apply(Op::kCeil, bin)));
    count = op.tabulate({bins.regions()}, needed)(axes(1));
    most = bins.greatest({bins.regions()}, cast(kInt32, count));
  }
  const Scalar point = start + real(bins.place(Dim::axis(2), axis)) * bin +
                       (real(Dim::axis(1)) + like(bin, 0.5)) * bin / count;
  return {count, op.tabulate({bins.regions(), most, bins.count()}, point)};
}

std::vector<Stage> roi_align_stages(const OpView& op, size_t output) {
  const Bins bins(op);
  const Array images = op.input_array(kImages);
  const std::array samples = {samples_along(op, bins, 0), samples_along(op, bins, 1)};
  const Op combine = takes_maximum(op) ? Op::kMax : Op::kAdd;
  const Scalar zero = like(samples[0].count, 0), one = like(zero, 1);
  const Scalar offset = bins.image_offset(op.load(kBatchIndices, axes(1)));

  const auto sample = [&](const Index& nth) {
    Neighbourhood neighbourhood;
    Scalar is_near = zero < one, exists = is_near;
    for (size_t axis = 0; axis < samples.size(); ++axis) {
      const Dim& extent = images.shape()[kFirstSpatial + axis];
      const Scalar point = samples[axis].points({Dim::axis(0), nth[axis], Dim::axis(2)});
      const Scalar within = max(zero, min(number_of(zero.type(), extent - 1), point));
      neighbourhood.push_back(neighbours_of(within, extent, Interpolation::kLinear, Beyond::kEdge));
      is_near = is_near && !(point < -one || point > number_of(zero.type(), extent));
      exists = exists && number_of(zero.type(), nth[axis]) < samples[axis].count;
    }
    const Scalar value = mix(images, Bins::plane(), offset, neighbourhood, combine);
    return select(exists, select(is_near, value, zero), identity_of(combine, zero.type()));
  };
  const Shape most = {samples[0].points.shape()[1], samples[1].points.shape()[1]};
  const Scalar total = combine_taps(op, bins.shape(), most, combine, sample);
  const Scalar count = samples[0].count * samples[1].count;
  const Scalar value = select(zero < count, takes_maximum(op) ? total : total / count, zero);
  return {op.fill(output, bins.shape(), cast(images.type.element, value))};
}

TensorType max_roi_pool_type(const OpView& op) {
  const Integers bins = list_attribute(op, "pooled_shape", 2, 1);
  return pooled_regions_type(op, {bins[0], bins[1]}, 1 + kCorners);
}

IndexOperand max_roi_pool_indices(const OpView& op) {
  IndexOperand operand = batch_operand(op, kRegions);
  operand.other_columns = kCorners;
  return operand;
}

// The pixels of each bin along one axis, by region and bin.
struct Pixels {
  Array first, count;
  Dim most;
};

Pixels pixels_along(const OpView& op, const Bins& bins, size_t axis) {
  const auto rounded = [&](bool is_end) {
    const Scalar x = corner(op, axis, is_end);
    const Scalar away = apply(Op::kFloor, apply(Op::kAbs, x) + like(x, 0.5));
    return select(x < like(x, 0), -away, away);
  };
  const Scalar start = rounded(false);
  const auto real = [&](const Dim& number) { return number_of(start.type(), number); };
  const Scalar bin = max(real(1), rounded(true) - start + real(1)) / real(bins.along(axis));
  const Dim place = bins.place(Dim::axis(1), axis);
  const auto edge = [&](Op rounding, const Dim& at) {
    const Scalar pixel = apply(rounding, real(at) * bin) + start;
    const Dim extent = op.input_shape(kImages)[kFirstSpatial + axis];
    return cast(kInt32, max(real(0), min(real(extent), pixel)));
  };
  const Shape shape = {bins.regions(), bins.count()};
  const Array first = op.tabulate(shape, edge(Op::kFloor, place));
  const Array count = op.tabulate(shape, edge(Op::kCeil, place + 1) - first(axes(2)));
  return {first, count, bins.greatest(shape, count(axes(2)))};
}

std::vector<Stage> max_roi_pool_stages(const OpView& op, size_t output) {
  const Bins bins(op);
  const Array images = op.input_array(kImages);
  const std::array pixels = {pixels_along(op, bins, 0), pixels_along(op, bins, 1)};
  const Index bin = {Dim::axis(0), Dim::axis(2)};
  const auto has = [&](const Index& nth) {
    return int32(nth[0]) < pixels[0].count(bin) && int32(nth[1]) < pixels[1].count(bin);
  };
  const auto pixel = [&](const Index& nth) {
    Scalar offset = bins.image_offset(op.load(kRegions, {Dim::axis(0), 0}));
    for (size_t axis = 0; axis < pixels.size(); ++axis) {
      const Scalar position = clamp_position(pixels[axis].first(bin) + int32(nth[axis]),
                                             images.shape()[kFirstSpatial + axis]);
      offset = offset + offset_along(images.shape(), kFirstSpatial + axis, position);
    }
    const Scalar value =
        widen(Scalar::load_offset(images.type.element, images.access(Bins::plane()), offset));
    return select(has(nth), value, like(value, -HUGE_VAL));
  };
  const Scalar most =
      combine_taps(op, bins.shape(), {pixels[0].most, pixels[1].most}, Op::kMax, pixel);
  return {op.fill(output, bins.shape(),
                  cast(images.type.element, select(has({0, 0}), most, like(most, 0))))};
}

constexpr OpDef kOps[] = {
    {.name = "MaxRoiPool",
     .type = max_roi_pool_type,
     .lower = max_roi_pool_stages,
     .is_opaque = true,
     .indices = max_roi_pool_indices},
    {.name = "RoiAlign",
     .type = roi_align_type,
     .lower = roi_align_stages,
     .is_opaque = true,
     .indices = roi_align_indices},
};

}  // namespace

std::span<const OpDef> region_ops() { return kOps; }

}  // namespace fluorite
