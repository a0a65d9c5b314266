#include "graph/ops/reducer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/ops/arithmetic.h"

namespace fluorite {

Reducer::Reducer(const OpView& op, const Axes& reduced) : Reducer(op, op.input_shape(0), reduced) {}

Reducer::Reducer(const OpView& op, Shape shape, const Axes& reduced)
    : op_(op), shape_(std::move(shape)) {
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    const bool is_reduced = std::ranges::find(reduced, axis) != reduced.end();
    Shape& part = is_reduced ? terms_ : kept_;
    parted_.push_back(Dim::axis(part.size() + (is_reduced ? shape_.size() - reduced.size() : 0)));
    part.push_back(shape_[axis]);
    (is_reduced ? reduced_axes_ : kept_axes_).push_back(axis);
  }
  if (terms_.empty()) terms_ = {1};
}

Shape Reducer::result(bool keeps_ones) const {
  if (!keeps_ones) return kept_;
  Shape result = shape_;
  for (const size_t axis : reduced_axes_) result[axis] = 1;
  return result;
}

Scalar Reducer::input() const { return widen(op_.load_as(0, shape_, axes(shape_.size()))); }

Dim Reducer::position() const {
  Dim position = 0;
  for (const size_t axis : reduced_axes_) position = position * shape_[axis] + Dim::axis(axis);
  return position;
}

Scalar Reducer::reduce(Op combine, const Scalar& term, const Scalar& value) const {
  Index at;
  std::ranges::transform(kept_axes_, std::back_inserter(at), Dim::axis);
  return op_.precompute(kept_, parted(value), at, reduction(combine, term));
}

Scalar Reducer::reduce(Op combine, const Scalar& term) const {
  return reduce(combine, term, Scalar::reduced(term.type()));
}

Scalar Reducer::average(DType type) const {
  return Scalar::reduced(type) / cast(type, Scalar::of(count()));
}

Scalar Reducer::position_if_best(Op extremum, const Scalar& term, bool wants_last) const {
  const Scalar is_best = apply(Op::kOr, apply(Op::kEqual, term, reduce(extremum, term)),
                               apply(Op::kNot, apply(Op::kEqual, term, term)));
  return select(is_best, cast(kInt32, Scalar::of(position())),
                Scalar::constant(kInt32, wants_last ? 0 : kMaxElements));
}

Stage Reducer::fill_reduced(Op combine, const Scalar& term, const Scalar& value) const {
  Stage stage = fill_results(0, value);
  stage.reduction = reduction(combine, term);
  return stage;
}

Stage Reducer::fill_results(size_t output, const Scalar& value) const {
  return op_.fill(output, kept_, cast(op_.output_type(output).element, parted(value)));
}

Stage Reducer::fill_elements(size_t output, const Scalar& value) const {
  return op_.fill(output, shape_, cast(op_.output_type(output).element, value));
}

Scalar Reducer::parted(const Scalar& value) const {
  return transform_dims(value, axis_substitution(parted_));
}

Reduction Reducer::reduction(Op combine, const Scalar& term) const {
  return {.extents = terms_, .factors = {parted(term)}, .combine = combine};
}

Axes axes_from(size_t first, size_t rank) {
  Axes list(rank - first);
  std::iota(list.begin(), list.end(), first);
  return list;
}

}  // namespace fluorite
