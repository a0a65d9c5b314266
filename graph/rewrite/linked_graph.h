#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/op_view.h"

namespace fluorite {

// An index into a LinkedGraph's nodes, which stays valid when others are added or removed.
using NodeId = size_t;

// A Graph that knows each value's producer and uses. Rules get it const; the driver edits it.
class LinkedGraph {
 public:
  LinkedGraph(Graph graph, std::optional<int64_t> replicas, bool is_body);

  // Values, inputs, bindings and facts. Its nodes are kept here instead.
  const Graph& graph() const { return graph_; }
  // How many processes run the model, if the user said.
  std::optional<int64_t> replicas() const { return replicas_; }

  // A body cannot read the model's inputs, unless it captures them.
  bool is_body() const { return is_body_; }

  const Value& value(ValueId id) const { return graph_.values[id]; }
  const TensorType& type(ValueId id) const { return value(id).type; }
  const Value& input(const Node& node, size_t k) const { return value(node.input(k)); }
  const Value& output(const Node& node, size_t k = 0) const { return value(node.output(k)); }
  OpView view(const Node& node) const { return {graph_, node, {}}; }
  bool proves_equal(const Shape& a, const Shape& b) const;

  // Null for an input or a constant, and if the producer is not the operator asked for.
  const Node* producer(ValueId id, std::string_view op_type = {}) const;
  // Counts each operand of a node, and each output of the graph.
  size_t use_count(ValueId id) const { return links(id).use_count; }
  bool is_used(const Node& node, size_t output) const;
  bool is_unused(const Node& node) const { return total_uses(node) == 0; }
  // The producer, if one use of this value is all that keeps it.
  const Node* sole_producer(ValueId id, std::string_view op_type = {}) const;
  // Null unless the value has one use, and that is by a node.
  const Node* sole_user(ValueId id) const;
  // Another node that was passed to `remember`, and has the same operator, attributes and operands.
  const Node* twin(const Node& node) const;

  // For the driver.
  Graph& graph() { return graph_; }
  size_t node_count() const { return slots_.size(); }
  bool is_alive(NodeId id) const { return slots_[id].is_alive; }
  const Node& node(NodeId id) const { return slots_[id].node; }
  // Nodes are ordered by place, then by id, as far as their dependencies allow.
  size_t place(NodeId id) const { return slots_[id].place; }
  std::vector<NodeId> users(ValueId id);

  NodeId add(Node node, size_t place);
  void remember(NodeId id);
  void replace_uses(ValueId old, ValueId replacement);

  struct Removal {
    std::vector<Origin> nodes;
    std::vector<ValueId> down_to_one_use;
  };
  // Removes a node whose results are unused, then all that only it needed.
  Removal remove(NodeId id);

  // The graph with its nodes in order, and its outputs under the names that they came with.
  Graph finish() &&;

 private:
  struct Slot {
    Node node;
    size_t place = 0;
    bool is_alive = true;
  };
  struct Use {
    NodeId node = 0;
    size_t operand = 0;
  };
  struct Links {
    std::optional<NodeId> producer;
    std::vector<Use> uses;        // Those of dead nodes are cleared out only when it is read.
    std::vector<size_t> outputs;  // Positions among the graph's.
    size_t use_count = 0;
  };

  const Links& links(ValueId id) const;
  const std::vector<Use>& live_uses(ValueId id);
  size_t total_uses(const Node& node) const;
  std::vector<NodeId> sorted_nodes() const;
  void restore_output_names();

  Graph graph_;
  std::optional<int64_t> replicas_;
  bool is_body_;
  std::deque<Slot> slots_;
  std::unordered_map<ValueId, Links> links_;  // A body has few of the graph's values.
  std::vector<std::string> output_names_;
  std::unordered_multimap<uint64_t, NodeId> remembered_;  // By the hash that each had then.
};

}  // namespace fluorite
