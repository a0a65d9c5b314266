#include "graph/structure/prune.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace fluorite {
namespace {

bool is(const Node& node, std::string_view op_type) {
  return node.domain.empty() && node.origin.op_type == op_type;
}

class Pruner {
 public:
  Pruner(OnnxGraph& model, const std::set<size_t>& checked)
      : model_(model), checked_(checked), uses_(model.value_names.size()) {}

  bool is_used(const std::optional<ValueId>& id) const { return id && uses_[*id] > 0; }

  // Counts the uses of what remains.
  void drop_unused(std::vector<Node>& nodes, const std::vector<ValueId>& outputs) {
    for (const ValueId id : outputs) ++uses_[id];
    std::vector<Node> kept;
    for (Node& node : std::views::reverse(nodes)) {
      const bool is_needed =
          std::ranges::any_of(node.outputs, [&](auto id) { return is_used(id); });
      if (!is_needed && !checked_.contains(node.origin.position)) continue;
      if (is(node, "If")) drop_unused_outputs(node);
      for (Body& body : node.bodies) drop_unused(body.nodes, body.outputs);
      for (const std::optional<ValueId>& id : node.inputs) {
        if (id) ++uses_[*id];
      }
      kept.push_back(std::move(node));
    }
    std::ranges::reverse(kept);
    nodes = std::move(kept);
  }

  void sink_sequence_reads(std::vector<Node>& nodes) {
    std::map<ValueId, Node*> choices;  // The If that gives a value.
    std::set<size_t> sunk;
    for (Node& node : nodes) {
      const auto found =
          is(node, "SequenceAt") && node.inputs[0] ? choices.find(node.input(0)) : choices.end();
      if (found != choices.end() && can_sink(node, *found->second)) {
        sink(node, *found->second);
        sunk.insert(node.origin.position);
      }
      if (!is(node, "If")) continue;
      for (const std::optional<ValueId>& id : node.outputs) choices[id.value()] = &node;
    }
    std::erase_if(nodes, [&](const Node& node) { return sunk.contains(node.origin.position); });
    for (Node& node : nodes) {
      for (Body& body : node.bodies) sink_sequence_reads(body.nodes);
    }
  }

 private:
  void drop_unused_outputs(Node& choice) {
    const size_t count = choice.outputs.size();
    for (ptrdiff_t k = std::ssize(choice.outputs); k-- > 0;) {
      if (is_used(choice.outputs[k])) continue;
      choice.outputs.erase(choice.outputs.begin() + k);
      for (Body& body : choice.bodies) body.outputs.erase(body.outputs.begin() + k);
    }
    if (choice.outputs.size() < count)
      model_.firings.push_back({"prune_if_outputs", {choice.origin}});
  }

  // The position must exist before the If does. Values are numbered in the model's order.
  bool can_sink(const Node& read, const Node& choice) const {
    const std::optional<ValueId>& position = read.inputs[1];
    return position && read.outputs[0] && uses_[read.input(0)] == 1 &&
           (model_.constants.contains(*position) ||
            (*position < read.input(0) && std::ranges::count(choice.outputs, position) == 0));
  }

  void sink(const Node& read, Node& choice) {
    const auto output = std::ranges::find(choice.outputs, read.inputs[0]);
    for (Body& body : choice.bodies) {
      ValueId& result = body.outputs[output - choice.outputs.begin()];
      Node& copy = body.nodes.emplace_back(read);
      copy.inputs[0] = result;
      copy.outputs[0] = result = model_.value_names.size();
      model_.value_names.push_back(std::string(model_.value_names[read.output()]));
      uses_.push_back(1);
    }
    *output = read.output();
    model_.firings.push_back({"sink_sequence_at", {read.origin, choice.origin}});
  }

  OnnxGraph& model_;
  const std::set<size_t>& checked_;
  std::vector<size_t> uses_;  // By ValueId.
};

}  // namespace

void prune(OnnxGraph& model, const std::vector<InlinedCall>& calls,
           const std::set<size_t>& checked) {
  Pruner pruner(model, checked);
  pruner.drop_unused(model.nodes, model.outputs);
  for (const InlinedCall& call : calls) {
    if (std::ranges::all_of(call.results, [&](ValueId id) { return pruner.is_used(id); })) continue;
    model.firings.push_back({"prune_function_outputs", {call.origin}});
  }
  pruner.sink_sequence_reads(model.nodes);
}

}  // namespace fluorite
