#pragma once

// Scans, scatters and sorting, from which the irregular operators are built. Each works along the
// last axis of a shape, whose other axes are rows.

#include <functional>

#include "graph/op_view.h"

namespace fluorite {

// Each term, combined with those before it. A term may read their total as Scalar::reduced.
Array running_totals(const OpView& op, const Shape& shape, const Scalar& term,
                     Op combine = Op::kAdd);

// The last of a row's running sums, or 0 if it is empty.
Scalar final_sum(const Array& sums, Index row);

// Stores `value` for each point of `shape`, `target` past the start of `row` in a new array. A
// negative target stores nothing, and no two others are the same. Elements that none reaches are 0.
Array placed(const OpView& op, const Shape& result, Index row, const Shape& shape,
             const Scalar& target, const Scalar& value);

// Whether position `a` of a row must come before position `b`.
using Precedes = std::function<Scalar(const Dim& row, const Scalar& a, const Scalar& b)>;

// For each row, at least the first `wanted` of its `length` positions, in a stable order.
Array sorted_positions(const OpView& op, const Dim& rows, const Dim& length, const Dim& wanted,
                       const Precedes& precedes);

}  // namespace fluorite
