#include <algorithm>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/matrix_shapes.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

TensorType matmul_type(const OpView& op) {
  const Shape left = op.input_shape(0), right = op.input_shape(1);
  return {op.input_type(0).element, product_shape(read_product(op, left, right), left, right)};
}

// The element at `at` of a factor whose matrices have the shape `matrix`.
Scalar load_factor(const OpView& op, size_t input, const Shape& stack, const Index& in_stack,
                   Shape matrix, Index at, bool is_transposed) {
  if (is_transposed) {
    std::ranges::reverse(matrix);
    std::ranges::reverse(at);
  }
  return widen(op.load_as(input, join({stack, matrix}), join({in_stack, at})));
}

// What to store, given the sum for a row and a column.
using Finish = std::function<Scalar(const Scalar& sum, const Index& at)>;

Stage fill_sums(const OpView& op, const Shape& extents, const Index& at, const Finish& finish) {
  const DType type = op.output_type().element;
  return op.fill(0, extents, cast(type, finish(Scalar::reduced(working_type(type)), at)));
}

Stage dot_products(const OpView& op, const Product& p, const Finish& finish) {
  const Shape extents = join({p.stack, {p.rows, p.columns}});
  const Index at = axes(p.stack.size());
  const Dim row = Dim::axis(at.size()), column = Dim::axis(at.size() + 1);
  const Dim k = Dim::axis(extents.size());
  const Scalar left =
      load_factor(op, 0, p.left_stack, broadcast_index(op, p.left_stack, p.stack, at),
                  {p.rows, p.depth}, {row, k}, p.is_left_transposed);
  const Scalar right =
      load_factor(op, 1, p.right_stack, broadcast_index(op, p.right_stack, p.stack, at),
                  {p.depth, p.columns}, {k, column}, p.is_right_transposed);
  Stage stage = fill_sums(op, extents, {row, column}, finish);
  stage.reduction = {.extents = {p.depth}, .factors = {left, right}};
  return stage;
}

Stage contraction(const OpView& op, const Product& p, const Finish& finish) {
  // Matrices that share their left factor are a batch. Others are groups.
  const bool shares_left = product(p.left_stack) == 1;
  const ContractionAxes named{.rank = 1};
  const Dim count = product(p.stack);
  const Dim matrix = Dim::axis(shares_left ? ContractionAxes::kBatch : ContractionAxes::kGroup);
  const Dim row = Dim::axis(ContractionAxes::kFeature), k = Dim::axis(named.channel());

  const Scalar left =
      load_factor(op, 0, p.left_stack, stack_index(op, p.left_stack, p.stack, matrix),
                  {p.rows, p.depth}, {row, k}, p.is_left_transposed);
  const Shape right_shape = join({p.right_stack, {p.depth, p.columns}});
  const Index right_at =
      join({stack_index(op, p.right_stack, p.stack, matrix), {k, Dim::axis(named.input(0))}});
  // The data must run along the columns. A constant is turned round once, at load.
  const Scalar right =
      p.is_right_transposed
          ? op.precompute(right_shape, op.load(1, {Dim::axis(1), Dim::axis(0)}), right_at)
          : op.load_as(1, right_shape, right_at);
  Stage stage = fill_sums(op, {shares_left ? count : 1, shares_left ? 1 : count, p.rows, p.columns},
                          {row, Dim::axis(named.output(0))}, finish);
  stage.reduction = {
      .extents = {p.depth, p.columns, 1}, .factors = {widen(right), left}, .windows = {Window{}}};
  return stage;
}

// A contraction copies its operands into tiles, to use each element many times. Where one factor is
// a vector, each element of the other is used once.
Stage multiply(const OpView& op, const Product& p, const Finish& finish) {
  const bool is_vector = p.columns == 1 || p.rows == 1;
  return is_vector ? dot_products(op, p, finish) : contraction(op, p, finish);
}

std::vector<Stage> matmul_stages(const OpView& op, size_t /*output*/) {
  Product p = read_product(op, op.input_shape(0), op.input_shape(1));
  if (p.columns != 1 && product(p.right_stack) == 1) {
    p = {.rows = product(p.stack) * p.rows, .depth = p.depth, .columns = p.columns};
  }
  return {multiply(op, p, [](const Scalar& sum, const Index& /*at*/) { return sum; })};
}

constexpr size_t kAddend = 2;

Product read_gemm(const OpView& op) {
  const auto matrix = [&](size_t input, bool is_transposed) {
    Shape shape = op.input_shape(input);
    op.require(shape.size() == 2, {"'{}' has the shape {}", {op.input_name(input), shape}},
               "give it two axes, or use MatMul");
    if (is_transposed) std::ranges::reverse(shape);
    return shape;
  };
  const bool turns_left = op.flag("transA"), turns_right = op.flag("transB");
  Product p = read_product(op, matrix(0, turns_left), matrix(1, turns_right));
  p.is_left_transposed = turns_left;
  p.is_right_transposed = turns_right;
  return p;
}

TensorType gemm_type(const OpView& op) {
  const Product p = read_gemm(op);
  if (op.has_input(kAddend)) require_broadcasts_to(op, kAddend, {p.rows, p.columns});
  return {op.input_type(0).element, {p.rows, p.columns}};
}

std::vector<Stage> gemm_stages(const OpView& op, size_t /*output*/) {
  const double alpha = op.real("alpha", 1), beta = op.real("beta", 1);
  const auto scaled = [&](const Scalar& value, double factor) {
    const Scalar real = alpha == 1 && beta == 1 ? widen(value) : as_real(value);
    return factor == 1 ? real : real * like(real, factor);
  };
  // As in BLAS, an addend with a factor of zero is not read.
  return {multiply(op, read_gemm(op), [&](const Scalar& sum, const Index& at) {
    if (!op.has_input(kAddend) || beta == 0) return scaled(sum, alpha);
    return scaled(sum, alpha) + scaled(load_broadcast(op, kAddend, at), beta);
  })};
}

constexpr OpDef kOps[] = {
    {.name = "Gemm", .type = gemm_type, .lower = gemm_stages},
    {.name = "MatMul", .type = matmul_type, .lower = matmul_stages},
};

}  // namespace

std::span<const OpDef> matrix_ops() { return kOps; }

}  // namespace fluorite
