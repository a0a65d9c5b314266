// Reverse-mode differentiation.

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "graph/ops/training.h"
#include "graph/rewrite/gradient/backward.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

using ValueSet = std::unordered_set<ValueId>;

// Where Slice and Pad take computed amounts. Gradient itself came with opset 12.
constexpr int kLeastOpset = 11;

// The nodes that compute y, producers first, back to the variables and no further.
std::vector<const Node*> nodes_behind(const LinkedGraph& graph, const GradientOperands& operands) {
  const ValueSet variables(operands.variables.begin(), operands.variables.end());
  std::vector<const Node*> sorted;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Node*, size_t>> path;
  const auto visit = [&](const std::optional<ValueId>& id) {
    const Node* node = id && !variables.contains(*id) ? graph.producer(*id) : nullptr;
    if (node && seen.insert(node).second) path.emplace_back(node, 0);
  };
  for (visit(operands.y); !path.empty();) {
    auto& [node, next] = path.back();
    if (next < node->inputs.size()) {
      visit(node->inputs[next++]);
    } else {
      sorted.push_back(node);
      path.pop_back();
    }
  }
  return sorted;
}

// Copies the computation of y onto the node's inputs, with a Gradient of the copy.
Patch move_to_point(const LinkedGraph& graph, const Node& root, const GradientOperands& operands) {
  Patch patch(graph, root);
  std::unordered_map<ValueId, ValueId> copies;
  GradientOperands moved;
  for (size_t k = 0; k < operands.point.size(); ++k) {
    // Two variables that are given one value are still two.
    moved.point.push_back(patch.add("Identity", {operands.point[k]}));
    copies[operands.variables[k]] = moved.point.back();
  }
  const auto is_copied = [&](const std::optional<ValueId>& id) {
    return id && copies.contains(*id);
  };
  for (const Node* node : nodes_behind(graph, operands)) {
    if (std::ranges::none_of(node->inputs, is_copied)) continue;
    if (is_control(*node)) {
      graph.view(root).reject({.cause = "its 'y' depends on " + describe(*node),
                               .remedy = "keep branches, loops and computed shapes out of 'y'"});
    }
    Node copy = *node;
    for (std::optional<ValueId>& id : copy.inputs) {
      if (is_copied(id)) id = copies[*id];
    }
    for (std::optional<ValueId>& id : copy.outputs) {
      if (!id) continue;
      const ValueId fresh = patch.value(graph.value(*id).name);
      copies.emplace(*id, fresh);
      id = fresh;
    }
    patch.add_node(std::move(copy));
  }
  moved.variables = moved.point;
  moved.y = is_copied(operands.y) ? copies[operands.y] : operands.y;

  Node gradient = root;
  gradient.inputs = moved.inputs();
  for (size_t k = 0; k < gradient.outputs.size(); ++k) {
    gradient.outputs[k] = graph.is_used(root, k) ? std::optional(patch.value()) : std::nullopt;
  }
  patch.add_node(gradient);
  return std::move(patch).giving(gradient.outputs);
}

class ReverseSweep {
 public:
  ReverseSweep(const LinkedGraph& graph, const Node& root, const GradientOperands& operands)
      : graph_(graph), root_(root), operands_(operands), patch_(graph, root) {}

  Patch run() && {
    const std::vector<const Node*> nodes = nodes_behind(graph_, operands_);
    mark_active(nodes);
    if (active_.contains(operands_.y)) {
      gradients_[operands_.y] = gradient::filled_like(graph_, patch_, operands_.y, 1);
    }
    for (const Node* node : std::views::reverse(nodes)) pull_back(*node);

    std::vector<std::optional<ValueId>> results(root_.outputs.size());
    for (size_t k = 0; k < results.size(); ++k) {
      if (!graph_.is_used(root_, k)) continue;
      const ValueId x = operands_.variables[k];
      results[k] =
          gradients_.contains(x) ? gradients_[x] : gradient::filled_like(graph_, patch_, x, 0);
    }
    return std::move(patch_).giving(std::move(results));
  }

 private:
  bool is_active(const std::optional<ValueId>& id) const { return id && active_.contains(*id); }
  bool is_result(const std::optional<ValueId>& id) const {
    return id && std::ranges::count(operands_.variables, *id) == 0;
  }

  // The floats that vary with a variable whose gradient is used.
  void mark_active(const std::vector<const Node*>& nodes) {
    for (size_t k = 0; k < root_.outputs.size(); ++k) {
      if (graph_.is_used(root_, k)) active_.insert(operands_.variables[k]);
    }
    for (const Node* node : nodes) {
      if (std::ranges::none_of(node->inputs, [&](const auto& id) { return is_active(id); }))
        continue;
      for (const std::optional<ValueId>& id : node->outputs) {
        if (is_result(id) && graph_.type(*id).element.is_float()) active_.insert(*id);
      }
    }
  }

  void pull_back(const Node& node) {
    std::vector<std::optional<ValueId>> at_outputs;
    for (const std::optional<ValueId>& id : node.outputs) {
      const bool has_one = is_result(id) && gradients_.contains(*id);
      at_outputs.push_back(has_one ? std::optional(gradients_[*id]) : std::nullopt);
    }
    if (std::ranges::none_of(at_outputs, &std::optional<ValueId>::has_value)) return;

    gradient::Backward backward(graph_, patch_, node, std::move(at_outputs));
    const gradient::Derivative* derivative = gradient::find_derivative(node);
    if (!derivative) backward.refuse("the derivative of " + node.origin.op_type);
    for (size_t k = 0; derivative->pull && k < node.inputs.size(); ++k) {
      if (!is_active(node.inputs[k])) continue;
      const ValueId share = derivative->pull(backward, k).id;
      const auto [total, is_first] = gradients_.emplace(node.input(k), share);
      if (!is_first) total->second = patch_.add("Add", {total->second, share});
    }
  }

  const LinkedGraph& graph_;
  const Node& root_;
  const GradientOperands& operands_;
  Patch patch_;
  ValueSet active_;
  std::unordered_map<ValueId, ValueId> gradients_;  // Of the sum of y.
};

Rewrite expand_gradient(const LinkedGraph& graph, const Node& node) {
  if (graph.graph().opset < kLeastOpset) {
    graph.view(node).reject({.cause = "the model's own operators are older than opset 11",
                             .remedy = "convert it with onnx.version_converter"});
  }
  const GradientOperands operands = GradientOperands::of(node);
  if (operands.point != operands.variables) return move_to_point(graph, node, operands);
  return ReverseSweep(graph, node, operands).run();
}

constexpr Rule kRules[] = {
    {.name = "expand_gradient",
     .root = "Gradient",
     .propose = expand_gradient,
     .is_required = true},
};

}  // namespace

std::span<const Rule> gradient_rules() { return kRules; }

}  // namespace fluorite
