#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/resize_geometry.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr int kOpsetOfNearestModes = 11;
// A coordinate this near to a half is a tie that rounding has disturbed.
constexpr double kTie = 1e-6;

std::string resize_mode(const OpView& op) {
  return op.choice("mode", {"nearest", "linear", "cubic"});
}

std::string nearest_mode(const OpView& op) {
  if (op.opset() < kOpsetOfNearestModes) return "floor";
  return op.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

TensorType resize_type(const OpView& op) {
  const DType type = op.input_type(0).element;
  if (resize_mode(op) == "nearest") {
    nearest_mode(op);
  } else {
    op.require(!type.is_bool(), "it interpolates bools", "use the mode 'nearest'");
  }
  return {type, resized_shape(op)};
}

Scalar with_extrapolation(const OpView& op, const std::vector<ResizedAxis>& resized, Scalar value) {
  const Scalar filler = like(value, op.real("extrapolation_value", 0));
  for (const ResizedAxis& axis : resized) {
    if (axis.is_outside) value = select(*axis.is_outside, filler, value);
  }
  return value;
}

// Looks up a function of the output's position along the axis, which saves dividing in every row.
Scalar by_output(const OpView& op, const ResizedAxis& axis, const Scalar& value) {
  const Index along = join({Index(axis.axis), {Dim::axis(0)}});
  return op.tabulate({axis.output}, element_at(value, along))({Dim::axis(axis.axis)});
}

// Whether each input is the nearest to `factor` outputs in a row.
bool repeats(const OpView& op, const ResizedAxis& axis) {
  if (!axis.factor) return false;
  const std::string origin = coordinate_mode(op), rounding = nearest_mode(op);
  if (origin.ends_with("half_pixel") || origin == "half_pixel_symmetric") {
    return rounding.starts_with("round");
  }
  if (origin == "asymmetric" && axis.factor == 2 && rounding == "round_prefer_floor") return true;
  return (origin == "asymmetric" || origin == "tf_half_pixel_for_nn") && rounding == "floor";
}

Scalar nearest_position(const OpView& op, const ResizedAxis& axis) {
  const Scalar& x = axis.coordinate;
  const std::string rounding = nearest_mode(op);
  const Scalar below = apply(Op::kFloor, x), above = apply(Op::kCeil, x);
  Scalar nearest = rounding == "ceil" ? above : below;
  if (op.opset() < kOpsetOfNearestModes) {
    nearest = select(axis.scale < like(x, 1), above, below);
  } else if (rounding.starts_with("round")) {
    const Scalar past_half = x - below - like(x, 0.5);
    nearest = select(past_half > like(x, rounding.ends_with("floor") ? kTie : -kTie), above, below);
  }
  return clamp_position(cast(kInt32, nearest), axis.input);
}

// An axis that only repeats its inputs is viewed as two, which leaves nothing to compute.
Stage nearest_stage(const OpView& op, const std::vector<ResizedAxis>& resized) {
  const TensorType input = op.input_type(0);
  Shape view;
  Index from, position;  // In the input and in the output, by the view's axes.
  std::optional<Scalar> offset;
  for (size_t k = 0; k < input.rank(); ++k) {
    const auto axis = std::ranges::find(resized, k, &ResizedAxis::axis);
    from.push_back(Dim::axis(view.size()));
    position.push_back(from.back());
    if (axis == resized.end()) {
      view.push_back(input.shape[k]);
    } else if (repeats(op, *axis)) {
      const int64_t factor = axis->factor.value_or(1);
      view = join({view, {axis->input, factor}});
      position.back() = from.back() * factor + Dim::axis(view.size() - 1);
    } else {
      view.push_back(axis->output);
      from.back() = 0;
      const Scalar step =
          by_output(op, *axis, offset_along(input.shape, k, nearest_position(op, *axis)));
      offset = offset ? *offset + step : step;
    }
  }
  if (!offset) return op.fill(0, view, op.load(0, from));
  const Scalar value =
      Scalar::load_offset(input.element, op.access(0, from), element_at(*offset, position));
  // A crop has no repeating axes, so its tests are already in the view's terms.
  return op.fill(0, view, with_extrapolation(op, resized, value));
}

// The weighted sum of neighbours along one axis.
class Filter {
 public:
  Filter(const OpView& op, const ResizedAxis& axis)
      : op_(op),
        axis_(axis),
        type_(interpolation_type(op.input_type(0).element)),
        is_cubic_(resize_mode(op) == "cubic"),
        widens_(op.flag("antialias") && !op.proves(less(axis.input, axis.output))),
        radius_(is_cubic_ ? 2 : 1) {
    // The scale is at least (output - 1/2) / input, however the output's extent was rounded.
    const Dim widest = ceil_div(2 * radius_ * axis.input, max(2 * axis.output - 1, 1));
    if (widens_) radius_ = op.simplify(max(radius_, widest));
  }

  // `shape` is the result's.
  Scalar operator()(const Array& source, const Shape& shape) const {
    const Array table = weights();
    const Scalar below = by_output(op_, axis_, position_below());
    Index row = axes(shape.size());
    row[axis_.axis] = 0;
    return combine_taps(op_, shape, {2 * radius_}, Op::kAdd, [&](const Index& tap) {
      const Scalar at = clamp_position(below + int32(step(tap[0])), axis_.input);
      return weighted(table({tap[0], Dim::axis(axis_.axis)}),
                      cast(type_, source.pick(row, axis_.axis, at)));
    });
  }

 private:
  Scalar position_below() const { return cast(kInt32, apply(Op::kFloor, axis_.coordinate)); }
  // From there to a tap.
  Dim step(const Dim& tap) const { return tap + 1 - radius_; }

  Scalar weight(const Dim& tap) const {
    const Scalar x = cast(type_, axis_.coordinate);
    Scalar distance = number_of(type_, step(tap)) - (x - apply(Op::kFloor, x));
    if (widens_) distance = distance * min(like(x, 1), cast(type_, axis_.scale));
    Scalar weight = is_cubic_ ? cubic_weight(distance, op_.real("cubic_coeff_a", -0.75F))
                              : linear_weight(distance);
    if (op_.flag("exclude_outside")) {
      const Scalar at = position_below() + int32(step(tap));
      weight = select(apply(Op::kEqual, at, clamp_position(at, axis_.input)), weight, like(x, 0));
    }
    return weight;
  }

  // By tap and output.
  Array weights() const {
    const Shape shape = {2 * radius_, axis_.output};
    const Scalar raw = weight(Dim::axis(axis_.axis + 1));
    const auto at = [&](const Dim& tap, const Dim& output) {
      return element_at(raw, join({Index(axis_.axis), {output, tap}}));
    };
    Scalar table = at(Dim::axis(0), Dim::axis(1));
    if (widens_ || op_.flag("exclude_outside")) {
      const Scalar total = op_.precompute(
          {axis_.output}, Scalar::reduced(type_), {Dim::axis(1)},
          Reduction{.extents = {2 * radius_}, .factors = {at(Dim::axis(1), Dim::axis(0))}});
      table = table / total;
    }
    return op_.tabulate(shape, table);
  }

  const OpView& op_;
  const ResizedAxis& axis_;
  DType type_;
  bool is_cubic_, widens_;
  Dim radius_;
};

// One pass for each axis. The last axis gathers its lanes one by one, so it goes where the tensor
// is smallest: after the axes that shrink, and before those that grow.
Stage interpolation_stage(const OpView& op, const std::vector<ResizedAxis>& resized) {
  std::vector<const ResizedAxis*> passes;
  for (const ResizedAxis& axis : resized) passes.push_back(&axis);
  const auto shrinks = [&](const ResizedAxis* axis) {
    return op.proves(at_most(axis->output, axis->input));
  };
  std::ranges::reverse(std::ranges::stable_partition(passes, shrinks));

  Array source = op.input_array(0);
  Shape shape = source.shape();
  const auto filter = [&](const ResizedAxis& axis) {
    shape[axis.axis] = axis.output;
    return Filter(op, axis)(source, shape);
  };
  for (const ResizedAxis* axis : std::span(passes).first(passes.size() - 1)) {
    const Scalar tensor = filter(*axis);
    source = op.tabulate(shape, tensor);
  }
  const Scalar tensor = with_extrapolation(op, resized, filter(*passes.back()));
  return op.fill(0, shape, round_to(op.output_type().element, tensor));
}

std::vector<Stage> resize_stages(const OpView& op, size_t /*output*/) {
  bind_resized_extents(op);
  const std::vector<ResizedAxis> resized = resized_axes(op);
  const bool copies = resize_mode(op) == "nearest" || resized.empty();
  return {copies ? nearest_stage(op, resized) : interpolation_stage(op, resized)};
}

constexpr OpDef kOps[] = {
    {.name = "Resize",
     .type = resize_type,
     .lower = resize_stages,
     .shape_operands = operands({3}),
     .counts = resize_counts},
    {.name = "Upsample", .type = resize_type, .lower = resize_stages, .counts = resize_counts},
};

}  // namespace

std::span<const OpDef> resize_ops() { return kOps; }

}  // namespace fluorite
