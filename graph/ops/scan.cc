// Running totals, and the operators that keep some elements and count them.

#include "graph/ops/arithmetic.h"
#include "graph/ops/compaction.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

size_t scanned_axis(const OpView& op) {
  require_single_element(op, 1);
  return op.axis(op.integers("axis", 1).value().front(), op.input_type(0).rank());
}

TensorType cumulative_type(const OpView& op) {
  scanned_axis(op);
  return same_type(op);
}

template <Op kCombine>
std::vector<Stage> cumulate(const OpView& op, size_t /*output*/) {
  const Array output = op.output_array();
  const Shape& shape = output.shape();
  const size_t axis = scanned_axis(op), last = shape.size() - 1;
  const auto element = [&](const Dim& step) {
    const Dim position = op.flag("reverse") ? shape[axis] - 1 - step : step;
    return join({axes(axis), {position}, slice(axes(last), axis)});
  };
  const Dim step = Dim::axis(last), lag = op.flag("exclusive");
  const Dim has_term = lag == 0 ? 1 : less(0, step);
  const Scalar x = widen(op.load(0, element(step - lag), has_term));
  const Reduction scan{.extents = {shape[axis]},
                       .factors = {select(has_term, x, like(x, kCombine == Op::kMul))},
                       .combine = kCombine,
                       .form = Reduction::Form::kScan};
  const auto stages = [&](const Array& totals) {
    const Shape others = join({slice(shape, 0, axis), slice(shape, axis + 1)});
    return std::vector{totals.in_steps(others, scan, element(step))};
  };
  if (x.type() == output.type.element) return stages(output);
  const Array wide = op.temporary({x.type(), shape}, stages);
  return {output.fill(cast(output.type.element, wide(axes(shape.size()))))};
}

TensorType non_zero_type(const OpView& op) {
  return {kInt64, {std::ssize(op.input_shape(0)), op.count()}};
}

std::vector<Stage> non_zero_stages(const OpView& op, size_t output) {
  const Shape shape = op.input_shape(0), flat = {product(shape)};
  const Scalar keeps = cast(kBool, op.load_as(0, flat, axes(1)));
  // Unsigned division has no signs to mend.
  const auto narrow = [](const Scalar& value) { return cast(kUInt32, value); };
  const Scalar position = narrow(compact(op, flat, keeps, op.count()).positions(axes(1)));
  std::vector<Stage> stages;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Scalar leading = position / narrow(Scalar::of(product(slice(shape, axis + 1))));
    const Scalar coordinate =
        axis == 0 ? leading : apply(Op::kRem, leading, narrow(Scalar::of(shape[axis])));
    stages.push_back(op.fill_part(output, {op.count()}, {std::ssize(stages), Dim::axis(0)},
                                  cast(kInt64, coordinate)));
  }
  return stages;
}

TensorType compress_type(const OpView& op) {
  op.require(op.input_type(1).rank() == 1, {"its condition has the shape {}", {op.input_shape(1)}},
             "make it a vector");
  auto [shape, axis] = along_optional_axis(op);
  shape[axis] = op.count();
  return {op.input_type(0).element, shape};
}

Scalar compress_element(const OpView& op, const Index& at) {
  const auto [shape, axis] = along_optional_axis(op);
  const Dim length = op.simplify(min(shape[axis], op.input_shape(1).front()));
  const Array kept = compact(op, {length}, op.load(1, axes(1)), op.count()).positions;
  Index start = at;
  start[axis] = 0;
  return op.input_array(0).viewed_as(shape).pick(start, axis, kept({at[axis]}));
}

constexpr OpDef kOps[] = {
    {.name = "CumSum", .type = cumulative_type, .lower = cumulate<Op::kAdd>},
    {.name = "CumProd", .type = cumulative_type, .lower = cumulate<Op::kMul>},
    {.name = "NonZero",
     .type = non_zero_type,
     .lower = non_zero_stages,
     .is_opaque = true,
     .counts = one_count},
    {.name = "Compress",
     .type = compress_type,
     .lower = compress_element,
     .is_opaque = true,
     .counts = one_count},
};

}  // namespace

std::span<const OpDef> scan_ops() { return kOps; }

}  // namespace fluorite
