#include "graph/shapes.h"

#include <fmt/format.h>

#include <set>

#include "graph/contents.h"
#include "graph/indices.h"
#include "graph/onnx/schema.h"
#include "graph/op_def.h"
#include "graph/structure/tracer.h"
#include "graph/symbols.h"
#include "graph/unique_names.h"

namespace fluorite {
namespace {

std::vector<ValueId> find_outputs(const Tracer& tracer) {
  const OnnxGraph& model = tracer.model();
  std::vector<Traced> outputs;
  for (const ValueId id : model.outputs) {
    outputs.push_back(tracer.meaning(id));
    if (is_absent(outputs.back())) {
      throw Error(fmt::format("output '{}'", model.value_names[id]),
                  {.cause = "it is an empty optional", .remedy = "output a tensor"});
    }
    if (std::holds_alternative<ValueId>(outputs.back()) || model.splits_sequence_outputs) continue;
    throw Error(fmt::format("output '{}'", model.value_names[id]),
                {.cause = "it is a sequence",
                 .remedy = "output its tensors, or join them with ConcatFromSequence"});
  }
  return flatten(outputs);
}

// Bodies may reuse names, and one body may be traced many times. Inputs and outputs keep theirs.
void make_names_unique(Graph& graph, const std::vector<ValueId>& inputs) {
  std::set<ValueId> ports(inputs.begin(), inputs.end());
  ports.insert(graph.outputs.begin(), graph.outputs.end());
  UniqueNames names;
  for (const ValueId id : ports) names.claim(graph.values[id].name);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (!ports.contains(id)) graph.values[id].name = names.claim(graph.values[id].name);
  }
}

}  // namespace

void infer_node(Graph& graph, const Node& node, const std::function<void(Guard)>& require) {
  check_input_types(graph, node);
  const OpView op(graph, node, {.require = require});
  const std::vector<TensorType> types = output_types(op);
  if (const auto indices = find_operator(node)->indices) require_in_bounds(op, indices(op));
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    const std::optional<ValueId>& id = node.outputs[output];
    if (!id) continue;
    const TensorType& type = types.at(output);
    check_size(type, describe(node));
    check_narrow_result(node, output, type.element);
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
              .firings = model.firings};
  declare_inputs(graph, model, ranges);
  graph.first_late_symbol = static_cast<int>(graph.bindings.size());

  std::vector<ValueId> inputs;
  for (const Input& input : graph.inputs) inputs.push_back(input.value);
  Tracer tracer(model, graph, inputs);
  tracer.trace(model.nodes);
  graph.outputs = find_outputs(tracer);

  simplify_values(graph, graph.facts, inputs, graph.nodes);
  make_names_unique(graph, inputs);
  return graph;
}

}  // namespace fluorite
