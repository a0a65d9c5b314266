#pragma once

// The two ways in which a gather's or a scatter's second input points into its first.

#include "graph/op_def.h"

namespace fluorite {

// An element of the data.
struct ElementPosition {
  Index start;
  Scalar offset;  // From `start`, in elements.
};

// Each index replaces one of its own coordinates.
size_t element_axis(const OpView& op);
void require_element_indices(const OpView& op);
IndexOperand element_indices(const OpView& op);
ElementPosition element_position(const OpView& op, const Index& at);

// Each row of the indices is a tuple of coordinates, which names a slice. `at` is an element of
// those slices.
IndexOperand tuple_indices(const OpView& op);
Shape tuple_slices_shape(const OpView& op);
ElementPosition tuple_position(const OpView& op, const Index& at);

}  // namespace fluorite
