#include "graph/rewrite/linked_graph.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "graph/rewrite/sameness.h"

namespace fluorite {

LinkedGraph::LinkedGraph(Graph graph, std::optional<int64_t> replicas, bool is_body)
    : graph_(std::move(graph)), replicas_(replicas), is_body_(is_body) {
  for (Node& node : std::exchange(graph_.nodes, {})) add(std::move(node), slots_.size());
  for (const ValueId output : graph_.outputs) {
    links_[output].outputs.push_back(output_names_.size());
    ++links_[output].use_count;
    output_names_.push_back(value(output).name);
  }
}

const LinkedGraph::Links& LinkedGraph::links(ValueId id) const {
  static const Links kNone;
  const auto found = links_.find(id);
  return found == links_.end() ? kNone : found->second;
}

bool LinkedGraph::proves_equal(const Shape& a, const Shape& b) const {
  return std::ranges::equal(
      a, b, [&](const Dim& x, const Dim& y) { return x == y || graph_.facts.proves(equal(x, y)); });
}

const Node* LinkedGraph::producer(ValueId id, std::string_view op_type) const {
  const std::optional<NodeId>& found = links(id).producer;
  if (!found) return nullptr;
  return op_type.empty() || node(*found).origin.op_type == op_type ? &node(*found) : nullptr;
}

const Node* LinkedGraph::sole_producer(ValueId id, std::string_view op_type) const {
  const Node* found = producer(id, op_type);
  return found && total_uses(*found) == 1 ? found : nullptr;
}

const Node* LinkedGraph::sole_user(ValueId id) const {
  if (use_count(id) != 1) return nullptr;
  for (const Use& use : links(id).uses) {
    if (is_alive(use.node)) return &node(use.node);
  }
  return nullptr;
}

bool LinkedGraph::is_used(const Node& node, size_t output) const {
  return output < node.outputs.size() && node.outputs[output] && use_count(node.output(output)) > 0;
}

size_t LinkedGraph::total_uses(const Node& node) const {
  size_t total = 0;
  for (const std::optional<ValueId>& id : node.outputs) total += id ? use_count(*id) : 0;
  return total;
}

const Node* LinkedGraph::twin(const Node& node) const {
  const auto [first, last] = remembered_.equal_range(hash_computation(graph_, node));
  for (auto entry = first; entry != last; ++entry) {
    const Slot& other = slots_[entry->second];
    if (other.is_alive && &other.node != &node && same_computation(graph_, other.node, node)) {
      return &other.node;
    }
  }
  return nullptr;
}

void LinkedGraph::remember(NodeId id) {
  const uint64_t hash = hash_computation(graph_, node(id));
  auto [entry, last] = remembered_.equal_range(hash);
  while (entry != last) {
    if (is_alive(entry->second) && same_computation(graph_, node(entry->second), node(id))) return;
    entry = is_alive(entry->second) ? std::next(entry) : remembered_.erase(entry);
  }
  remembered_.emplace(hash, id);
}

const std::vector<LinkedGraph::Use>& LinkedGraph::live_uses(ValueId id) {
  std::erase_if(links_[id].uses, [&](const Use& use) { return !is_alive(use.node); });
  return links_[id].uses;
}

std::vector<NodeId> LinkedGraph::users(ValueId id) {
  std::vector<NodeId> nodes;
  for (const Use& use : live_uses(id)) nodes.push_back(use.node);
  return nodes;
}

NodeId LinkedGraph::add(Node node, size_t place) {
  const NodeId id = slots_.size();
  for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
    if (!node.inputs[operand]) continue;
    Links& links = links_[*node.inputs[operand]];
    links.uses.push_back({id, operand});
    ++links.use_count;
  }
  for (const std::optional<ValueId>& output : node.outputs) {
    if (output) links_[*output].producer = id;
  }
  slots_.push_back({.node = std::move(node), .place = place});
  return id;
}

void LinkedGraph::replace_uses(ValueId old, ValueId replacement) {
  Links &from = links_[old], &to = links_[replacement];
  for (const Use& use : live_uses(old)) {
    slots_[use.node].node.inputs[use.operand] = replacement;
    to.uses.push_back(use);
  }
  for (const size_t position : from.outputs) {
    graph_.outputs[position] = replacement;
    to.outputs.push_back(position);
  }
  to.use_count += from.use_count;
  from = {.producer = from.producer};
}

LinkedGraph::Removal LinkedGraph::remove(NodeId id) {
  Removal removal;
  for (std::vector<NodeId> doomed = {id}; !doomed.empty();) {
    Slot& slot = slots_[doomed.back()];
    doomed.pop_back();
    slot.is_alive = false;
    const Node node = std::exchange(slot.node, {});
    removal.nodes.push_back(node.origin);
    for (const std::optional<ValueId>& output : node.outputs) {
      if (output) graph_.values[*output].data = nullptr;
    }
    for (const std::optional<ValueId>& input : node.inputs) {
      if (!input) continue;
      Links& links = links_[*input];
      if (--links.use_count == 1) removal.down_to_one_use.push_back(*input);
      if (links.use_count > 0) continue;
      if (!links.producer) {
        graph_.values[*input].data = nullptr;  // Weights that were replaced must not pile up.
      } else if (const Node& source = this->node(*links.producer);
                 is_unused(source) && source.symbols.empty()) {
        doomed.push_back(*links.producer);
      }
    }
  }
  return removal;
}

// Depth first, without recursion: a chain may be as long as the graph.
std::vector<NodeId> LinkedGraph::sorted_nodes() const {
  std::vector<NodeId> by_place(slots_.size());
  std::iota(by_place.begin(), by_place.end(), 0);
  std::ranges::stable_sort(by_place, {}, [&](NodeId id) { return place(id); });

  std::vector<NodeId> sorted;
  std::vector<bool> seen(slots_.size());
  std::vector<Use> path;
  const auto visit = [&](NodeId id) {
    if (is_alive(id) && !seen[id]) path.push_back({.node = id});
    seen[id] = true;
  };
  for (const NodeId start : by_place) {
    for (visit(start); !path.empty();) {
      const auto [id, operand] = path.back();
      ++path.back().operand;
      if (operand == node(id).inputs.size()) {
        sorted.push_back(id);
        path.pop_back();
      } else if (const auto& input = node(id).inputs[operand]; input && links(*input).producer) {
        visit(*links(*input).producer);
      }
    }
  }
  return sorted;
}

// An output may by now be an input, or the same value as another output. Then it needs a copy.
void LinkedGraph::restore_output_names() {
  std::set<ValueId> named;
  std::map<std::string, ValueId> restored;
  for (const Input& input : graph_.inputs) named.insert(input.value);
  for (size_t k = 0; k < graph_.outputs.size(); ++k) {
    if (value(graph_.outputs[k]).name != output_names_[k]) continue;
    named.insert(graph_.outputs[k]);
    restored.emplace(output_names_[k], graph_.outputs[k]);
  }
  for (size_t k = 0; k < graph_.outputs.size(); ++k) {
    const std::string& name = output_names_[k];
    const ValueId source = graph_.outputs[k];
    const auto [entry, is_new] = restored.emplace(name, source);
    if (is_new && !named.insert(source).second) {
      entry->second = graph_.values.size();
      graph_.values.push_back(Value(value(source)));
      graph_.nodes.push_back(
          {.origin = {.position = slots_.size(), .name = name, .op_type = "Identity"},
           .opset = graph_.opset,
           .inputs = {source},
           .outputs = {entry->second}});
    }
    graph_.outputs[k] = entry->second;
    graph_.values[entry->second].name = name;
  }
}

Graph LinkedGraph::finish() && {
  for (const NodeId id : sorted_nodes()) graph_.nodes.push_back(std::move(slots_[id].node));
  restore_output_names();
  return std::move(graph_);
}

}  // namespace fluorite
