#include "generators/plain.h"

#include <fmt/format.h>

namespace fluorite {

using Halide::Expr;

Expr plain_value(const Translator& translate, const Stage& stage, const Point& at) {
  if (!stage.reduction) return translate.value(stage.value, at);
  const Reduction& reduction = *stage.reduction;

  // The first summed axis is the innermost loop, so that `when` is tested outside it.
  Halide::Region ranges;
  for (const Dim& extent : reduction.extents) ranges.emplace_back(0, translate.index(extent));
  Halide::RDom terms(ranges);
  std::vector<Halide::Var> axes;
  for (size_t axis = 0; axis < at.size(); ++axis) axes.emplace_back(fmt::format("i{}", axis));
  Point inner(axes.begin(), axes.end());
  for (int axis = 0; axis < terms.dimensions(); ++axis) inner.emplace_back(terms[axis]);
  terms.where(translate.condition(reduction.when, inner));

  const Scalar term = reduction.term();
  Halide::Func sum("sum");
  sum(axes) = translate.value(reduction.identity(), inner);
  const Expr previous = sum(axes);
  const Scalar next = apply(reduction.combine, Scalar::reduced(term.type()), term);
  sum(axes) = translate.value(next, inner, [&](const Scalar& node) {
    return node->op == Op::kReduced ? previous : Expr();
  });
  return translate.finish(stage, at, sum(at));
}

}  // namespace fluorite
