#include "graph/rewrite/element_formula.h"

#include <algorithm>
#include <stdexcept>

#include "graph/op_def.h"

namespace fluorite {
namespace {

constexpr int kMostNodes = 64;

// The same element under a shape that differs only in axes of extent 1.
std::optional<Index> under(const Shape& to, const Shape& from, const Index& at) {
  Index result;
  size_t next = 0;
  const auto skip_ones = [&] {
    while (next < from.size() && from[next] == 1) ++next;
  };
  for (const Dim& extent : to) {
    skip_ones();
    if (extent != 1 && (next == from.size() || from[next] != extent)) return std::nullopt;
    result.push_back(extent == 1 ? 0 : at[next++]);
  }
  skip_ones();
  return next == from.size() ? std::optional(result) : std::nullopt;
}

// Guesses a stride for each axis that `at` varies along, and tries the guess on every element.
std::optional<Dim> fit(const Value& value, const Index& at) {
  const Integers shape = as_tensor(value).shape;
  const auto element = [&](const Integers& position) {
    int64_t address = 0;
    for (size_t axis = 0; axis < at.size(); ++axis)
      address = address * shape[axis] + position[axis];
    return as_formula(value.element(address).value());
  };
  Integers origin;
  Axes free;
  for (const Dim& coordinate : at) {
    if (!coordinate.constant() && shape[origin.size()] > 1) free.push_back(origin.size());
    origin.push_back(coordinate.constant().value_or(0));
  }
  const Dim first = element(origin);
  Dim formula = first;
  Shape strides(at.size());
  for (const size_t axis : free) {
    Integers next = origin;
    ++next[axis];
    strides[axis] = element(next) - first;
    formula += strides[axis] * at[axis];
  }

  Integers position = origin;
  const auto advances = [&](size_t axis) { return (++position[axis] %= shape[axis]) != 0; };
  while (std::ranges::any_of(free, advances)) {
    Dim expected = first;
    for (const size_t axis : free) expected += strides[axis] * position[axis];
    if (element(position) != expected) return std::nullopt;
  }
  return formula;
}

// Follows the operators' own lowerings, in which each value stands for its buffer.
class Solver {
 public:
  Solver(const LinkedGraph& graph, const Facts& facts) : graph_(graph), facts_(facts) {}

  std::optional<Dim> element(ValueId id, const Shape& view, const Index& in_view) {
    const TensorType& type = graph_.type(id);
    const Shape shape = facts_.simplify(type.shape);
    const std::optional<Index> at = under(shape, facts_.simplify(view), facts_.simplify(in_view));
    if (!at || type.element != kInt64 || type.size() == 0 || --nodes_left_ < 0) return std::nullopt;
    if (graph_.value(id).is_known()) return fit(graph_.value(id), *at);

    const Node* node = graph_.producer(id);
    if (!node || !node->domain.empty() ||
        std::ranges::count(kFollowed, node->origin.op_type) == 0) {
      return std::nullopt;
    }
    if (is_view(*node, 0)) return element(node->input(0), shape, *at);
    const OpView op(graph_.graph(), *node, {.buffer_of = std::identity()});
    for (const Stage& stage : lower_output(op, 0)) {
      if (const std::optional<Index> point = storing_point(stage, *at)) {
        return compute(transform_dims(stage.value, axis_substitution(*point)));
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::string_view kFollowed[] = {"Add",   "Concat",    "Expand",   "Mul",
                                                   "Range", "Reshape",   "Slice",    "Squeeze",
                                                   "Sub",   "Transpose", "Unsqueeze"};

  // These operators store each axis at an offset.
  std::optional<Index> storing_point(const Stage& stage, const Index& at) const {
    Index point;
    for (size_t axis = 0; axis < at.size(); ++axis) {
      const Dim offset = stage.store.index[axis] - Dim::axis(axis);
      point.push_back(at[axis] - offset);
      const bool is_whole = offset == 0 && stage.extents[axis] == stage.store.shape[axis];
      if (offset.has_axes() ||
          !(is_whole || facts_.proves(in_range(point[axis], stage.extents[axis])))) {
        return std::nullopt;
      }
    }
    return point;
  }

  std::optional<Dim> compute(const Scalar& node) {
    if (node.type() != kInt64) return std::nullopt;
    if (node->op == Op::kConstant) return std::get<int64_t>(node->number);
    if (node->op == Op::kDim) return node->dim;
    if (node->access)
      return element(node->access->buffer, node->access->shape, node->access->index);
    if (node->op != Op::kAdd && node->op != Op::kSub && node->op != Op::kMul) return std::nullopt;
    const std::optional<Dim> a = compute(node->operands[0]), b = compute(node->operands[1]);
    if (!a || !b) return std::nullopt;
    return node->op == Op::kMul ? *a * *b : *a + (node->op == Op::kAdd ? *b : -*b);
  }

  const LinkedGraph& graph_;
  const Facts& facts_;
  int nodes_left_ = kMostNodes;
};

}  // namespace

std::optional<Dim> element_formula(const LinkedGraph& graph, ValueId id, const Index& at,
                                   const Facts& facts) try {
  return Solver(graph, facts).element(id, graph.type(id).shape, at);
} catch (const std::overflow_error&) {
  return std::nullopt;
}

}  // namespace fluorite
