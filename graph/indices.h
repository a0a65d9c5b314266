#pragma once

// Inputs whose elements are positions, and so may be out of range.

#include "graph/op_def.h"

namespace fluorite {

// An input whose elements are all positions along one axis of the first.
IndexOperand indices_along(const OpView& op, size_t input, size_t axis);

// Where `index` points along an axis, counting from its end if negative. It is on the axis even if
// the index is out of range.
Scalar position_in(const Dim& extent, const Scalar& index);

// Checks or guards indices that are known. Of the others it can only ask that none be for an empty
// axis.
void require_in_bounds(const OpView& op, const IndexOperand& operand);

// The stage of an IndexCheck.
Stage checking_stage(const OpView& op, const IndexOperand& operand, BufferId fault);

}  // namespace fluorite
