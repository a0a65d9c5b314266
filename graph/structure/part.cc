#include "graph/structure/part.h"

#include <algorithm>
#include <utility>

namespace fluorite {

Part::Part(Tracer& tracer, const Node& source, std::string op_type,
           const std::vector<ValueId>& inputs)
    : tracer_(tracer),
      node_{.origin = {.op_type = std::move(op_type)},
            .opset = source.opset,
            .inputs = {inputs.begin(), inputs.end()}} {
  make_part_of(source, node_);
}

Part& Part::set(const std::string& name, Attribute value) {
  node_.attributes[name] = std::move(value);
  return *this;
}

Part& Part::set_list(const std::string& name, const Integers& list) {
  if (node_.opset < kFirstOpsetWithListInputs) return set(name, list);
  node_.inputs.emplace_back(
      tracer_.add_known(name, {kInt64, {std::ssize(list)}}, {list.begin(), list.end()}));
  return *this;
}

std::vector<ValueId> Part::add(const std::string& name, size_t count) {
  std::vector<ValueId> outputs(count);
  std::ranges::generate(outputs, [&] { return tracer_.add_value({.name = name}); });
  node_.outputs = {outputs.begin(), outputs.end()};
  tracer_.add_node(node_);
  return outputs;
}

namespace {

std::string whole_of(const Node& node) {
  return node.part_of.empty() ? describe(node) : node.part_of;
}

}  // namespace

void make_part_of(const Node& whole, Node& part) {
  part.origin.position = whole.origin.position;
  part.origin.name = whole.origin.name;
  part.part_of = whole_of(whole);
}

Node in_opset(Node source, int opset) {
  source.part_of = whole_of(source);
  source.opset = std::max(source.opset, opset);
  return source;
}

}  // namespace fluorite
