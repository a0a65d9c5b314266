#include "graph/rewrite/patch.h"

#include <utility>

namespace fluorite {

Patch::Patch(const LinkedGraph& graph, const Node& root)
    : root_(root), opset_(graph.graph().opset), first_value_(graph.graph().values.size()) {}

ValueId Patch::value(std::string name) {
  values_.push_back({.name = std::move(name)});
  return first_value_ + values_.size() - 1;
}

ValueId Patch::constant(const Tensor& tensor, std::string name) {
  const ValueId id = value(std::move(name));
  values_.back().type = {tensor.type, Shape(tensor.shape.begin(), tensor.shape.end())};
  values_.back().data = tensor.data;
  return id;
}

ValueId Patch::add(std::string op_type, const std::vector<ValueId>& inputs, Attributes attributes) {
  return add_copy({.origin = {root_.origin.position, root_.origin.name, std::move(op_type)},
                   .opset = opset_,
                   .inputs = {inputs.begin(), inputs.end()},
                   .attributes = std::move(attributes)});
}

void Patch::add_node(Node node) { nodes_.push_back(std::move(node)); }

ValueId Patch::add_copy(Node node) {
  const ValueId result = value();
  node.outputs = {result};
  add_node(std::move(node));
  return result;
}

Patch Patch::giving(std::vector<std::optional<ValueId>> results) && {
  results_ = std::move(results);
  return std::move(*this);
}

}  // namespace fluorite
