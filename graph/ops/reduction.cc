#include <algorithm>
#include <cmath>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// The input's axes, parted into those that a stage keeps and those that it reduces.
class Reducer {
 public:
  Reducer(const OpView& op, const Axes& reduced) : op_(op) {
    const Shape input = op.input_shape(0);
    const bool keeps_ones = op.flag("keepdims", true);
    for (size_t axis = 0; axis < input.size(); ++axis) {
      const bool is_reduced = std::ranges::find(reduced, axis) != reduced.end();
      Shape& part = is_reduced ? terms_ : kept_;
      at_.push_back(Dim::axis(part.size() + (is_reduced ? input.size() - reduced.size() : 0)));
      part.push_back(input[axis]);
      if (!is_reduced || keeps_ones) result_.push_back(is_reduced ? 1 : input[axis]);
    }
    if (terms_.empty()) terms_ = {1};
  }

  const Shape& result() const { return result_; }
  Dim count() const { return product(terms_); }
  Scalar input() const { return widen(op_.load(0, at_)); }
  Dim position() const { return Dim::axis(kept_.size()); }  // Along the first reduced axis.

  // The stage whose output is `value`, a function of Scalar::reduced.
  std::vector<Stage> stage(Op combine, const Scalar& term, const Scalar& value) const {
    Stage stage = op_.fill(0, kept_, cast(op_.output_type().element, value));
    stage.reduction = reduction(combine, term);
    return {stage};
  }

  // The same from a kernel of its own, for a term to use.
  Scalar first(Op combine, const Scalar& term, const Scalar& value) const {
    return op_.precompute(kept_, value, axes(kept_.size()), reduction(combine, term));
  }

 private:
  Reduction reduction(Op combine, const Scalar& term) const {
    return {.extents = terms_, .factors = {term}, .combine = combine};
  }

  const OpView& op_;
  Shape kept_, terms_, result_;
  Index at_;
};

Reducer over_axes(const OpView& op) { return {op, reduced_axes(op)}; }

Reducer over_axis(const OpView& op) {
  return {op, {op.axis(op.integer("axis", 0), op.input_type(0).rank())}};
}

TensorType reduced_type(const OpView& op) {
  return {op.input_type(0).element, over_axes(op).result()};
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
  return reducer.stage(kCombine, term, after(Scalar::reduced(term.type())));
}

std::vector<Stage> mean(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axes(op);
  const Scalar x = reducer.input();
  return reducer.stage(Op::kAdd, x,
                       Scalar::reduced(x.type()) / cast(x.type(), Scalar::of(reducer.count())));
}

std::vector<Stage> log_sum_exp(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axes(op);
  const Scalar x = as_real(reducer.input()), reduced = Scalar::reduced(x.type());
  // Taking off the largest keeps exp from overflowing, unless it is itself infinite.
  const Scalar shift = reducer.first(
      Op::kMax, x, select(magnitude(reduced) < like(x, HUGE_VAL), reduced, like(x, 0)));
  return reducer.stage(Op::kAdd, apply(Op::kExp, x - shift), logarithm(reduced) + shift);
}

TensorType arg_type(const OpView& op) {
  const Reducer reducer = over_axis(op);
  op.require(less(0, reducer.count()), {"its axis is empty in the shape {}", {op.input_shape(0)}},
             "give it at least one element to choose from");
  return {kInt64, reducer.result()};
}

// The extremum, then the first or last position that holds it. A NaN beats every number.
template <Op kCombine>
std::vector<Stage> arg_extremum(const OpView& op, size_t /*output*/) {
  const Reducer reducer = over_axis(op);
  const Scalar x = reducer.input();
  const Scalar best = reducer.first(kCombine, x, Scalar::reduced(x.type()));
  const Scalar holds =
      apply(Op::kOr, apply(Op::kEqual, x, best), apply(Op::kNot, apply(Op::kEqual, x, x)));
  const bool wants_last = op.flag("select_last_index");
  const Scalar position = select(holds, cast(kInt32, Scalar::of(reducer.position())),
                                 Scalar::constant(kInt32, wants_last ? 0 : kMaxElements));
  return reducer.stage(wants_last ? Op::kMax : Op::kMin, position, Scalar::reduced(kInt32));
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
