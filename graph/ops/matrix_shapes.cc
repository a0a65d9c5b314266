#include "graph/ops/matrix_shapes.h"

#include <algorithm>

#include "graph/ops/shape_rules.h"

namespace fluorite {

Product read_product(const OpView& op, Shape left, Shape right) {
  op.require(!left.empty() && !right.empty(), {"it multiplies the shapes {} and {}", {left, right}},
             "use Mul for a scalar");
  const Dim right_depth = right[right.size() - std::min<size_t>(right.size(), 2)];
  op.require(equal(left.back(), right_depth),
             {"the shapes {} and {} do not multiply: {} meets {}",
              {left, right, left.back(), right_depth}},
             "give the first as many columns as the second has rows");
  if (left.size() == 1) left.insert(left.begin(), 1);
  if (right.size() == 1) right.emplace_back(1);

  Product product{.left_stack = slice(left, 0, left.size() - 2),
                  .right_stack = slice(right, 0, right.size() - 2),
                  .rows = left[left.size() - 2],
                  .depth = op.simplify(left.back()),
                  .columns = right.back()};
  product.stack = broadcast_shapes(op, product.left_stack, product.right_stack);
  return product;
}

Shape product_shape(const Product& product, const Shape& left, const Shape& right) {
  Shape shape = product.stack;
  if (left.size() > 1) shape.push_back(product.rows);
  if (right.size() > 1) shape.push_back(product.columns);
  return shape;
}

Index stack_index(const OpView& op, const Shape& own, const Shape& stack, Dim position) {
  Index at(stack.size());
  for (size_t axis = stack.size(); axis-- > 0; position = floor_div(position, stack[axis])) {
    at[axis] = axis == 0 ? position : floor_mod(position, stack[axis]);
  }
  return broadcast_index(op, own, stack, at);
}

}  // namespace fluorite
