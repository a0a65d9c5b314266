#include "graph/shapes.h"

#include "graph/contents.h"
#include "graph/onnx/schema.h"
#include "graph/op_def.h"
#include "graph/symbols.h"

namespace fluorite {
namespace {

// A later node may have unified symbols that earlier values still tell apart.
void simplify_values(Graph& graph) {
  DimRewriter simplify = graph.facts.simplifier();
  for (Value& value : graph.values) {
    for (Dim& extent : value.type.shape) extent = simplify(extent);
    for (Dim& formula : value.formulas) formula = simplify(formula);
  }
}

}  // namespace

void infer_node(Graph& graph, const Node& node, const std::function<void(Guard)>& require) {
  check_input_types(graph, node);
  const std::vector<TensorType> types = output_types(OpView(graph, node, {.require = require}));
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    const std::optional<ValueId>& id = node.outputs[output];
    if (!id) continue;
    const TensorType& type = types.at(output);
    check_size(type, describe(node));
    // Every type rule sees to this, though not always in a way that Facts can retrace.
    for (const Dim& extent : type.shape) graph.facts.assume(at_most(0, extent));
    graph.values[*id].type = {type.element, graph.facts.simplify(type.shape)};
    infer_contents(graph, node, output);
  }
}

Graph infer_shapes(const OnnxGraph& model, const std::vector<DimRange>& ranges) {
  Graph graph{.name = model.name,
              .metadata = model.metadata,
              .opset = model.opset,
              .nodes = model.nodes,
              .outputs = model.outputs};
  for (const std::string& name : model.value_names) graph.values.push_back({.name = name});
  for (const auto& [id, tensor] : model.constants) {
    graph.values[id].type = {tensor.type, Shape(tensor.shape.begin(), tensor.shape.end())};
    graph.values[id].data = tensor.data;
  }
  declare_inputs(graph, model.inputs, ranges);
  const auto require = [&](Guard guard) { graph.require(std::move(guard)); };
  for (const Node& node : graph.nodes) infer_node(graph, node, require);
  simplify_values(graph);
  return graph;
}

}  // namespace fluorite
