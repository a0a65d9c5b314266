#pragma once

// Reading a tensor at shifted or computed positions. A tensor here is a Scalar in which axis k
// stands for the position along its axis k.

#include <functional>

#include "graph/op_view.h"

namespace fluorite {

Scalar element_at(const Scalar& tensor, Index at);

// Combines `term` over a box of taps, for each point of `shape`. A few taps are written out, which
// keeps them in registers and lets the result fuse; more are a reduction of their own.
Scalar combine_taps(const OpView& op, const Shape& shape, const Shape& taps, Op combine,
                    const std::function<Scalar(const Index& tap)>& term);
Scalar identity_of(Op combine, DType type);

// A position or an extent as a number.
Scalar number_of(DType type, const Dim& position);
// Of an int32, the nearest position in a non-empty extent.
Scalar clamp_position(const Scalar& position, const Dim& extent);
// How far `position`, an int32, moves along one axis of `shape`, in elements.
Scalar offset_along(const Shape& shape, size_t axis, const Scalar& position);

// The weight of a sample at `distance` from the point wanted. Cubic is Keys's kernel.
Scalar linear_weight(const Scalar& distance);
Scalar cubic_weight(const Scalar& distance, double coefficient);
// A sample with no weight has no say, even if it is not finite.
Scalar weighted(const Scalar& weight, const Scalar& sample);

// The type in which elements of `type` are interpolated, and the way back, which for integers
// rounds and saturates.
DType interpolation_type(DType type);
Scalar round_to(DType type, const Scalar& real);

}  // namespace fluorite
