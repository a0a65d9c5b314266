#pragma once

// What every spelling of a matrix product shares.

#include "graph/op_view.h"

namespace fluorite {

// Stacks of [rows, depth] and [depth, columns] matrices. A vector counts as one row or column.
struct Product {
  Shape left_stack, right_stack, stack;
  Dim rows, depth, columns;
  bool is_left_transposed = false, is_right_transposed = false;  // As they are stored.
};

Product read_product(const OpView& op, Shape left, Shape right);
// Of the result, in which a factor that is a vector leaves no axis.
Shape product_shape(const Product& product, const Shape& left, const Shape& right);

// The index into `own` of the matrix that broadcasting puts at `position` in `stack`.
Index stack_index(const OpView& op, const Shape& own, const Shape& stack, Dim position);

}  // namespace fluorite
