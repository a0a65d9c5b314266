#include "graph/rewrite/gradient/backward.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"

namespace fluorite::gradient {

Expr Expr::like(double number) const { return with(emit::scalar(*patch, type, number)); }

Expr call(const std::string& op_type, const std::vector<Expr>& operands, Attributes attributes) {
  std::vector<ValueId> ids;
  for (const Expr& operand : operands) ids.push_back(operand.id);
  return operands.back().with(operands.back().patch->add(op_type, ids, std::move(attributes)));
}

ValueId filled_like(const LinkedGraph& graph, Patch& patch, ValueId other, double number) {
  return emit::expand_like(patch, emit::scalar(patch, graph.type(other).element, number), other);
}

Backward::Backward(const LinkedGraph& graph, Patch& patch, const Node& node,
                   std::vector<std::optional<ValueId>> gradients)
    : graph_(graph),
      patch_(patch),
      node_(node),
      op_(graph.view(node)),
      gradients_(std::move(gradients)),
      formulas_(graph, patch) {
  formulas_.offer_operands(node);
  if (op_.has_output(0)) formulas_.offer_shape(node.output());
}

Expr Backward::gradient(size_t k) const {
  return output(k).with(gradients_[k] ? *gradients_[k]
                                      : filled_like(graph_, patch_, node_.output(k), 0));
}

Expr Backward::reshape(const Expr& x, const Shape& shape) {
  return x.with(emit::reshape(patch_, x.id, list(shape)));
}

Expr Backward::sum_to(Expr x, const Shape& from, const Shape& to) {
  const auto sum = [&](const Axes& axes, bool keeps_axes) {
    x = x.with(emit::reduce(patch_, "ReduceSum", x.id, axes, keeps_axes));
  };
  Axes leading(from.size() - to.size());
  std::iota(leading.begin(), leading.end(), 0);
  sum(leading, false);

  // Where only the run decides whether an axis was stretched, it splits into copies and the extent.
  Axes stretched, copies;
  Shape split;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const Dim& whole = from[leading.size() + axis];
    if (to[axis] == 1) {
      if (whole != 1) stretched.push_back(axis);
    } else if (!graph_.proves_equal({whole}, {to[axis]})) {
      copies.push_back(split.size());
      split.push_back(op_.simplify(select(equal(to[axis], 1), whole, 1)));
    }
    split.push_back(to[axis]);
  }
  sum(stretched, true);
  if (!copies.empty()) x = reshape(x, split);
  sum(copies, false);
  return x;
}

Expr Backward::sum_to_input(const Expr& x, size_t k) {
  return sum_to(x, op_.output_type().shape, op_.input_shape(k));
}

void Backward::refuse(const std::string& what) const {
  op_.reject({.cause = "a Gradient node needs " + what + ", which is not supported",
              .remedy = "list the node's result under the Gradient's 'zs', to hold it fixed, or "
                        "express it with the operators in docs/rules.md"});
}

const Derivative* find_derivative(const Node& node) {
  for (const auto family : {elementwise_derivatives, movement_derivatives, reduction_derivatives,
                            product_derivatives}) {
    const auto found = std::ranges::find(family(), node.origin.op_type, &Derivative::op_type);
    if (found != family().end()) return &*found;
  }
  return nullptr;
}

}  // namespace fluorite::gradient
