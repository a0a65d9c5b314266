#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// Stacks of [rows, depth] and [depth, columns] matrices. A vector counts as one row or column.
struct Product {
  Shape left_stack, right_stack, stack;
  Dim rows, depth, columns;
};

Product read_product(const OpView& op) {
  Shape left = op.input_shape(0), right = op.input_shape(1);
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

TensorType matmul_type(const OpView& op) {
  const Product product = read_product(op);
  Shape shape = product.stack;
  if (op.input_type(0).rank() > 1) shape.push_back(product.rows);
  if (op.input_type(1).rank() > 1) shape.push_back(product.columns);
  return {op.input_type(0).element, shape};
}

// The index into `own` of the matrix that broadcasting puts at `position` in `stack`.
Index stack_index(const OpView& op, const Shape& own, const Shape& stack, Dim position) {
  Index at(stack.size());
  for (size_t axis = stack.size(); axis-- > 0; position = floor_div(position, stack[axis])) {
    at[axis] = axis == 0 ? position : floor_mod(position, stack[axis]);
  }
  return broadcast_index(op, own, stack, at);
}

// Lanes run along the columns of a contraction, so a single column is a dot product for each row.
Stage dot_products(const OpView& op, const Product& p) {
  const Shape extents = join({p.stack, {p.rows}});
  const Index at = axes(p.stack.size());
  const Dim row = Dim::axis(at.size()), k = Dim::axis(extents.size());
  const Scalar left = op.load_as(0, join({p.left_stack, {p.rows, p.depth}}),
                                 join({broadcast_index(op, p.left_stack, p.stack, at), {row, k}}));
  const Scalar right = op.load_as(1, join({p.right_stack, {p.depth}}),
                                  join({broadcast_index(op, p.right_stack, p.stack, at), {k}}));
  Stage stage = op.fill(0, extents, cast(left.type(), Scalar::reduced(working_type(left.type()))));
  stage.reduction = {.extents = {p.depth}, .factors = {widen(left), widen(right)}};
  return stage;
}

std::vector<Stage> matmul_stages(const OpView& op, size_t /*output*/) {
  Product p = read_product(op);
  if (p.columns == 1) return {dot_products(op, p)};
  if (product(p.right_stack) == 1) {
    p = {.rows = product(p.stack) * p.rows, .depth = p.depth, .columns = p.columns};
  }
  // Matrices that share their left factor are a batch. Others are groups.
  const bool shares_left = product(p.left_stack) == 1;
  const ContractionAxes named{.rank = 1};
  const Dim count = product(p.stack);
  const Dim matrix = Dim::axis(shares_left ? ContractionAxes::kBatch : ContractionAxes::kGroup);
  const Dim row = Dim::axis(ContractionAxes::kFeature), k = Dim::axis(named.channel());

  const Scalar left = op.load_as(0, join({p.left_stack, {p.rows, p.depth}}),
                                 join({stack_index(op, p.left_stack, p.stack, matrix), {row, k}}));
  const Scalar right = op.load_as(
      1, join({p.right_stack, {p.depth, p.columns}}),
      join({stack_index(op, p.right_stack, p.stack, matrix), {k, Dim::axis(named.input(0))}}));
  Stage stage = op.fill(0, {shares_left ? count : 1, shares_left ? 1 : count, p.rows, p.columns},
                        cast(left.type(), Scalar::reduced(working_type(left.type()))));
  stage.reduction = {.extents = {p.depth, p.columns, 1},
                     .factors = {widen(right), widen(left)},
                     .windows = {Window{}}};
  return {stage};
}

constexpr OpDef kOps[] = {
    {.name = "MatMul", .type = matmul_type, .lower = matmul_stages},
};

}  // namespace

std::span<const OpDef> matrix_ops() { return kOps; }

}  // namespace fluorite
