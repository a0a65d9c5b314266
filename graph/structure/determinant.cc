// Det, by Gaussian elimination with partial pivoting. Each iteration clears one column of every
// matrix in the batch.

#include "graph/ops/shape_rules.h"
#include "graph/structure/composer.h"
#include "graph/structure/composite.h"

namespace fluorite {
namespace {

// The state is the matrices, [batch, n, n], and the product of their pivots, [batch, 1, 1]. Rows
// before `k` have been used up, and hold anything.
std::vector<ValueId> eliminate(Composer& c, ValueId rows, ValueId k,
                               const std::vector<ValueId>& state) {
  const ValueId matrices = state[0], zero = c.like(matrices, 0), kth = c.reshape(k, {1});
  const ValueId candidates =
      c("Where", {c("Less", {rows, k}), c.like(matrices, -1), c("Abs", {c.at(matrices, 2, kth)})});
  const ValueId best = c("ArgMax", {candidates}, {{"axis", int64_t{1}}});
  const ValueId is_best = c("Equal", {rows, best});
  const ValueId pivot_row =
      c("ReduceSum", {c("Where", {is_best, matrices, zero}), c.integers({1})});
  const ValueId pivot = c.at(pivot_row, 2, kth);

  const ValueId swapped = c("Where", {is_best, c.at(matrices, 1, kth), matrices});
  const ValueId multiples =
      c("Where", {c("Equal", {pivot, zero}), zero, c("Div", {c.at(swapped, 2, kth), pivot})});
  const ValueId factor = c("Where", {c("Equal", {best, k}), pivot, c("Neg", {pivot})});
  return {c("Sub", {swapped, c("Mul", {multiples, pivot_row})}), c("Mul", {state[1], factor})};
}

}  // namespace

Results expand_determinant(Tracer& tracer, const OpView& op) {
  const Shape given = op.input_shape(0);
  op.require(given.size() < 2 ? 0 : equal(given.back(), given[given.size() - 2]),
             {"its input has the shape {}", {given}}, "give it square matrices");
  const Shape stack = slice(op.input_shape(0), 0, given.size() - 2);
  const Dim n = op.input_shape(0).back();

  Composer c(tracer, op.node());
  const ValueId matrices = c.reshape(c.widen(op.node().input(0)), {product(stack), n, n});
  const ValueId ones = c("Expand", {c.like(matrices, 1), c.integers({product(stack), 1, 1})});
  const ValueId rows = c.reshape(c.positions(n), {n, 1});
  const std::vector<ValueId> last =
      c.repeat(n, {matrices, ones},
               [&](ValueId k, const auto& state) { return eliminate(c, rows, k, state); });
  return {c.cast(c.reshape(last[1], stack), op.input_type(0).element)};
}

}  // namespace fluorite
