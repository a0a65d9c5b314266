#pragma once

#include "graph/op_view.h"

namespace fluorite {

// The axes of an operator's first input, parted into those that it keeps and those that it reduces.
// Terms and results are written over the input's own axes.
class Reducer {
 public:
  Reducer(const OpView& op, const Axes& reduced);
  // The input is viewed as `shape`.
  Reducer(const OpView& op, Shape shape, const Axes& reduced);

  const Shape& shape() const { return shape_; }
  // The shape without the reduced axes, or with ones in their place.
  Shape result(bool keeps_ones) const;
  Dim count() const { return product(terms_); }
  // In its working type.
  Scalar input() const;
  // Among the terms, in row-major order.
  Dim position() const;

  // Combines `term` in a kernel of its own. `value` is a function of Scalar::reduced.
  Scalar reduce(Op combine, const Scalar& term, const Scalar& value) const;
  Scalar reduce(Op combine, const Scalar& term) const;
  // The `value` that makes a sum into a mean.
  Scalar average(DType type) const;
  // The int32 term whose least (or with `wants_last`, largest) value is the position of the first
  // (or last) extremum of `term`. A NaN beats every number.
  Scalar position_if_best(Op extremum, const Scalar& term, bool wants_last) const;

  // The stage that reduces straight into the first output.
  Stage fill_reduced(Op combine, const Scalar& term, const Scalar& value) const;
  // The stage that gives an output one element for each result, or for each element of the input.
  Stage fill_results(size_t output, const Scalar& value) const;
  Stage fill_elements(size_t output, const Scalar& value) const;

 private:
  Scalar parted(const Scalar& value) const;
  Reduction reduction(Op combine, const Scalar& term) const;

  const OpView& op_;
  Shape shape_, kept_, terms_;
  Axes kept_axes_, reduced_axes_;
  Index parted_;  // Each of the input's axes, in a stage that has the reduced ones last.
};

// `first` and those after it.
Axes axes_from(size_t first, size_t rank);

}  // namespace fluorite
