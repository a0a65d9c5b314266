#include "graph/body.h"

#include <algorithm>
#include <map>
#include <set>

namespace fluorite {
namespace {

template <typename Visit>
void for_each_use(Body& body, Visit visit) {
  for (Node& node : body.nodes) {
    for (std::optional<ValueId>& id : node.inputs) {
      if (id) visit(*id);
    }
  }
  std::ranges::for_each(body.outputs, visit);
}

// What the node's bodies read but neither compute nor get as inputs.
std::set<ValueId> free_values(Node& node) {
  std::set<ValueId> free;
  for (Body& body : node.bodies) {
    for_each_use(body, [&](ValueId id) { free.insert(id); });
    for (const ValueId id : body.inputs) free.erase(id);
    for (const Node& inner : body.nodes) {
      for (const std::optional<ValueId>& id : inner.outputs) {
        if (id) free.erase(*id);
      }
    }
  }
  return free;
}

}  // namespace

void BodyScope::trade() {
  std::swap(graph_.nodes, body_.nodes);
  std::swap(graph_.outputs, body_.outputs);
  std::swap(graph_.guards, body_.guards);
  std::swap(graph_.facts, body_.facts);
  std::swap(graph_.first_late_symbol, body_.first_late_symbol);
}

size_t own_input_count(const Node& node) {
  return node.inputs.size() - node.bodies.front().captures.size();
}

void capture_outer_values(Graph& graph, Node& node) {
  const std::set<ValueId> captured = free_values(node);
  node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
  for (Body& body : node.bodies) {
    std::map<ValueId, ValueId> stand_ins;
    for (const ValueId outer : captured) {
      stand_ins[outer] = body.captures.emplace_back(graph.values.size());
      graph.values.push_back(Value(graph.values[outer]));
    }
    for_each_use(body, [&](ValueId& id) {
      if (const auto found = stand_ins.find(id); found != stand_ins.end()) id = found->second;
    });
  }
}

void drop_unused_captures(Node& node) {
  const std::set<ValueId> used = free_values(node);
  const ptrdiff_t first = static_cast<ptrdiff_t>(own_input_count(node));
  for (ptrdiff_t k = std::ssize(node.inputs) - first; k-- > 0;) {
    const auto uses_it = [&](const Body& body) { return used.contains(body.captures[k]); };
    if (std::ranges::any_of(node.bodies, uses_it)) continue;
    node.inputs.erase(node.inputs.begin() + first + k);
    for (Body& body : node.bodies) body.captures.erase(body.captures.begin() + k);
  }
}

}  // namespace fluorite
