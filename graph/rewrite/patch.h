#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

using Attributes = decltype(Node::attributes);

// What a rule would put in the place of one node, its root. Building one changes no graph.
//
// New nodes may read new values, and any value that does not depend on the root. The driver gives
// them their types.
class Patch {
 public:
  Patch(const LinkedGraph& graph, const Node& root);

  // A value for a new node to write.
  ValueId value(std::string name = {});
  ValueId constant(const Tensor& tensor, std::string name = {});

  // A standard operator with one result, in the model's opset and under the root's name.
  ValueId add(std::string op_type, const std::vector<ValueId>& inputs, Attributes attributes = {});
  // Any node. Its outputs must come from `value`.
  void add_node(Node node);
  // An edited copy of a node that has one result. Gives it a new value to write.
  ValueId add_copy(Node node);

  // Says what stands for each of the root's outputs. An unused one may be left out.
  Patch giving(std::vector<std::optional<ValueId>> results) &&;
  Patch giving(ValueId result) && { return std::move(*this).giving({std::optional(result)}); }

  std::string subject() const { return describe(root_); }
  int opset() const { return opset_; }
  const std::vector<Value>& values() const { return values_; }  // Numbered after the graph's.
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<std::optional<ValueId>>& results() const { return results_; }

 private:
  const Node& root_;
  int opset_;
  ValueId first_value_;
  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<std::optional<ValueId>> results_;
};

}  // namespace fluorite
