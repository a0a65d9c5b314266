#include <cmath>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/reducer.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

Reducer over_axes(const OpView& op) { return {op, reduced_axes(op)}; }

Reducer over_axis(const OpView& op) {
  return {op, {op.axis(op.integer("axis", 0), op.input_type(0).rank())}};
}

TensorType reduced_type(const OpView& op) {
  return {op.input_type(0).element, over_axes(op).result(op.flag("keepdims", true))};
}

Scalar unchanged(const Scalar& x) { return x; }
Scalar magnitude(const Scalar& x) { return apply(Op::kAbs, x); }
Scalar square(const Scalar& x) { return x * x; }
Scalar root(const Scalar& x) { return apply(Op::kSqrt, as_real(x)); }
Scalar logarithm(const Scalar& x) { return apply(Op::kLog, as_real(x)); }

using Map = Scalar (*)(const Scalar&);

template <Op kCombine, Map before = unchanged, Map after = unchanged>
std::vector<Stage> reduce(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axes(op);
  const Scalar term = before(reducer.input());
  return {reducer.fill_reduced(kCombine, term, after(Scalar::reduced(term.type())))};
}

std::vector<Stage> mean(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axes(op);
  const Scalar x = reducer.input();
  return {reducer.fill_reduced(Op::kAdd, x, reducer.average(x.type()))};
}

std::vector<Stage> log_sum_exp(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axes(op);
  const Scalar x = as_real(reducer.input()), reduced = Scalar::reduced(x.type());
  // Taking off the largest keeps exp from overflowing, unless it is itself infinite.
  const Scalar shift = reducer.reduce(
      Op::kMax, x, select(magnitude(reduced) < like(x, HUGE_VAL), reduced, like(x, 0)));
  return {reducer.fill_reduced(Op::kAdd, apply(Op::kExp, x - shift), logarithm(reduced) + shift)};
}

TensorType arg_type(const OpView& op) {
  const Reducer reducer = over_axis(op);
  op.require(less(0, reducer.count()), {"its axis is empty in the shape {}", {op.input_shape(0)}},
             "give it at least one element to choose from");
  return {kInt64, reducer.result(op.flag("keepdims", true))};
}

// The extremum, then the first or last position that holds it.
template <Op kCombine>
std::vector<Stage> arg_extremum(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axis(op);
  const bool wants_last = op.flag("select_last_index");
  const Scalar position = reducer.position_if_best(kCombine, reducer.input(), wants_last);
  return {
      reducer.fill_reduced(wants_last ? Op::kMax : Op::kMin, position, Scalar::reduced(kInt32))};
}

constexpr OpDef kOps[] = {
    {.name = "ArgMax", .type = arg_type, .lower = arg_extremum<Op::kMax>},
    {.name = "ArgMin", .type = arg_type, .lower = arg_extremum<Op::kMin>},
    {.name = "ReduceL1", .type = reduced_type, .lower = reduce<Op::kAdd, magnitude>},
    {.name = "ReduceL2", .type = reduced_type, .lower = reduce<Op::kAdd, square, root>},
    {.name = "ReduceLogSum", .type = reduced_type, .lower = reduce<Op::kAdd, unchanged, logarithm>},
    {.name = "ReduceLogSumExp", .type = reduced_type, .lower = log_sum_exp},
    {.name = "ReduceMax", .type = reduced_type, .lower = reduce<Op::kMax>},
    {.name = "ReduceMean", .type = reduced_type, .lower = mean},
    {.name = "ReduceMin", .type = reduced_type, .lower = reduce<Op::kMin>},
    {.name = "ReduceProd", .type = reduced_type, .lower = reduce<Op::kMul>},
    {.name = "ReduceSum", .type = reduced_type, .lower = reduce<Op::kAdd>},
    {.name = "ReduceSumSquare", .type = reduced_type, .lower = reduce<Op::kAdd, square>},
};

}  // namespace

Axes reduced_axes(const OpView& op) {
  const size_t rank = op.input_type(0).rank();
  Integers listed = op.integers("axes", 1).value_or(Integers());
  if (listed.empty() && !op.flag("noop_with_empty_axes")) listed = first_axes(rank);
  return op.distinct_axes(listed, rank);
}

std::span<const OpDef> reduction_ops() { return kOps; }

}  // namespace fluorite
