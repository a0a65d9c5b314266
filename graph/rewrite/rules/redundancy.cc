// Nodes that nothing needs, or that repeat what the graph or the compiler has already.

#include <algorithm>
#include <set>

#include "graph/contents.h"
#include "graph/rewrite/constants.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

// A constant this small may be folded whatever it comes from.
constexpr size_t kSmallBytes = kMaxContents * sizeof(int64_t);

bool is_random(const Node& node) {
  const std::string& op_type = node.origin.op_type;
  return op_type.starts_with("Random") || op_type == "Bernoulli" || op_type == "Multinomial";
}

Rewrite dead_code(const LinkedGraph& graph, const Node& node) {
  if (!graph.is_unused(node)) return NoMatch{};
  return Patch(graph, node);
}

// Also Dropout, which is supported only where it drops nothing.
Rewrite identity(const LinkedGraph& graph, const Node& node) {
  if (graph.is_used(node, 1)) return NoMatch{"its mask is used"};
  return forward(graph, node, node.input(0));
}

Rewrite common_subexpressions(const LinkedGraph& graph, const Node& node) {
  const Node* twin = is_random(node) ? nullptr : graph.twin(node);
  if (!twin) return NoMatch{};
  return Patch(graph, node).giving(twin->outputs);
}

// Of the constants that would go with the node.
size_t freed_bytes(const LinkedGraph& graph, const Node& node) {
  size_t bytes = 0;
  for (const std::optional<ValueId>& id : std::set(node.inputs.begin(), node.inputs.end())) {
    if (!id || !graph.value(*id).data) continue;
    const size_t uses_here = std::ranges::count(node.inputs, id);
    if (graph.use_count(*id) == uses_here) bytes += graph.value(*id).data->size();
  }
  return bytes;
}

// What is not folded here is computed once, when the model is loaded.
Rewrite fold_constants(const LinkedGraph& graph, const Node& node) {
  const auto is_constant = [&](const std::optional<ValueId>& id) {
    return !id || graph.value(*id).data;
  };
  if (!std::ranges::all_of(node.outputs, is_constant) &&
      (!std::ranges::all_of(node.inputs, is_constant) || is_random(node))) {
    return NoMatch{};
  }
  Patch patch(graph, node);
  std::vector<std::optional<ValueId>> results(node.outputs.size());
  size_t total = 0;
  for (size_t k = 0; k < results.size(); ++k) {
    if (!graph.is_used(node, k)) continue;
    Value value = graph.output(node, k);
    const std::optional<int64_t> size = value.type.static_size();
    if (!size) return NoMatch{"its shape is not a constant"};
    const size_t bytes = *size * value.type.element.bytes();
    total += bytes;
    if (total > kSmallBytes && total > freed_bytes(graph, node)) {
      return NoMatch{"the model would grow"};
    }
    if (!value.data && bytes <= kMaxFoldedBytes)
      value = evaluate_output(graph.graph(), node, k, *size);
    if (!value.data) return NoMatch{"it cannot be computed quickly"};
    results[k] = patch.constant(as_tensor(value));
  }
  return std::move(patch).giving(std::move(results));
}

constexpr Rule kRules[] = {
    {.name = "dead_code", .propose = dead_code},
    {.name = "identity", .root = "Identity", .propose = identity},
    {.name = "identity", .root = "Dropout", .propose = identity},
    {.name = "fold_constants", .propose = fold_constants},
    {.name = "common_subexpressions", .propose = common_subexpressions},
};

}  // namespace

std::span<const Rule> redundancy_rules() { return kRules; }

}  // namespace fluorite
