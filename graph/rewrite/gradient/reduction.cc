#include <algorithm>

#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/gradient/backward.h"

namespace fluorite::gradient {
namespace {

// y = reduce(x), and g is the gradient at y. Both have the reduced axes, with an extent of 1.
struct Reduced {
  Backward& b;
  Axes axes;
  Expr x, y, g;

  Expr again(const std::string& op_type, const Expr& terms) const {
    return terms.with(emit::reduce(b.patch(), op_type, terms.id, axes, true));
  }
  Expr count(const Expr& condition) const {
    return again("ReduceSum", only_where(condition, x.like(1)));
  }
  Expr everywhere(const Expr& value) const {
    return x.with(emit::expand_like(b.patch(), value.id, x.id));
  }
};

template <auto kPull>
Expr reduced(Backward& b, size_t /*input*/) {
  Axes axes = reduced_axes(b.op());
  std::ranges::sort(axes);
  const auto kept = [&](const Expr& value) {
    return b.op().flag("keepdims", true) ? value
                                         : value.with(emit::unsqueeze(b.patch(), value.id, axes));
  };
  return kPull(Reduced{b, axes, b.input(0), kept(b.output()), kept(b.gradient())});
}

Expr mean(const Reduced& r) {
  Dim terms = 1;
  for (const size_t axis : r.axes) terms *= r.b.op().input_shape(0)[axis];
  Patch& patch = r.b.patch();
  const ValueId count = emit::cast(patch, emit::squeeze(patch, r.b.list({terms}), {0}), r.g.type);
  return r.everywhere(r.g / r.g.with(count));
}

// Ties share the gradient.
Expr extremum(const Reduced& r) {
  const Expr wins = call("Equal", {r.x, r.y});
  return only_where(wins, r.g / r.count(wins));
}

// The product of the other factors, which y / x is not if there is a zero.
Expr product(const Reduced& r) {
  const Expr is_zero = call("Equal", {r.x, r.x.like(0)}), zeros = r.count(is_zero);
  const Expr factors = where(is_zero, r.x.like(1), r.x);
  const Expr own_zeros = only_where(is_zero, r.x.like(1));
  return only_where(call("Equal", {zeros, own_zeros}),
                    r.g * r.again("ReduceProd", factors) / factors);
}

using R = const Reduced&;

constexpr Derivative kDerivatives[] = {
    {"ReduceMean", reduced<mean>},
    {"ReduceMax", reduced<extremum>},
    {"ReduceMin", reduced<extremum>},
    {"ReduceProd", reduced<product>},
    // clang-format off
    {"ReduceSum", reduced<[](R r) { return r.everywhere(r.g); }>},
    {"ReduceSumSquare", reduced<[](R r) { return (2 * r.g) * r.x; }>},
    {"ReduceL1", reduced<[](R r) { return r.g * call("Sign", {r.x}); }>},
    {"ReduceL2", reduced<[](R r) { return only_where(0 < r.y, r.g / r.y) * r.x; }>},
    {"ReduceLogSum", reduced<[](R r) { return r.everywhere(r.g / r.again("ReduceSum", r.x)); }>},
    {"ReduceLogSumExp", reduced<[](R r) { return r.g * call("Exp", {r.x - r.y}); }>},
    // clang-format on
};

}  // namespace

std::span<const Derivative> reduction_derivatives() { return kDerivatives; }

}  // namespace fluorite::gradient
