// Nodes that nothing needs, or that repeat what the graph has already.

#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

Rewrite dead_code(const LinkedGraph& graph, const Node& node) {
  if (!graph.is_unused(node)) return NoMatch{};
  return Patch(graph, node);
}

// Also Dropout, which is supported only where it drops nothing.
Rewrite identity(const LinkedGraph& graph, const Node& node) {
  if (graph.view(node).has_output(1) && graph.use_count(node.output(1)) > 0) {
    return NoMatch{"its mask is used"};
  }
  return forward(graph, node, node.input(0));
}

constexpr Rule kRules[] = {
    {.name = "dead_code", .propose = dead_code},
    {.name = "identity", .root = "Identity", .propose = identity},
    {.name = "identity", .root = "Dropout", .propose = identity},
};

}  // namespace

std::span<const Rule> redundancy_rules() { return kRules; }

}  // namespace fluorite
