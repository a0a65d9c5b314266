#include "graph/structure/composite.h"

#include <algorithm>
#include <utility>

#include "graph/onnx/function_body.h"
#include "graph/onnx/schema.h"
#include "graph/structure/operators.h"
#include "graph/structure/part.h"

namespace fluorite {
namespace {

void adopt(const Node& whole, std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    make_part_of(whole, node);
    for (Body& body : node.bodies) adopt(whole, body.nodes);
  }
}

Results expand_function_body(Tracer& tracer, const OpView& op) {
  const Node& node = op.node();
  OnnxGraph function =
      import_function_body(op, tracer.graph().opset, stem_of(tracer.graph(), node));
  adopt(node, function.nodes);

  std::vector<ValueId> arguments;
  for (size_t k = 0; k < op.input_count(); ++k) {
    if (op.has_input(k)) arguments.push_back(node.input(k));
  }
  Tracer inner(function, tracer.graph(), arguments);
  inner.trace(function.nodes);

  Results results(op.output_count());
  auto next = function.outputs.begin();
  for (size_t k = 0; k < results.size(); ++k) {
    if (op.has_output(k)) results[k] = std::get<ValueId>(inner.meaning(*next++));
  }
  return results;
}

constexpr CompositeDef kOps[] = {
    {.name = "CenterCropPad", .expand = expand_function_body, .shape_operands = operands({1})},
    {.name = "Det", .expand = expand_determinant},
    {.name = "Einsum", .expand = expand_einsum},
    {.name = "GRU", .expand = expand_gru},
    {.name = "LSTM", .expand = expand_lstm},
    {.name = "RNN", .expand = expand_rnn},
    {.name = "Range", .expand = expand_real_range, .applies = has_floats_that_vary},
};

// Puts the node in place of its expansion, which has served to give its results their types.
void keep_whole(Tracer& tracer, Node node, Results& results) {
  Graph& graph = tracer.graph();
  const auto is_constant = [&](const std::optional<ValueId>& id) {
    return !id || graph.values[*id].data;
  };
  if (std::ranges::all_of(results, is_constant)) return;
  for (size_t k = 0; k < node.outputs.size(); ++k) {
    if (!node.outputs[k]) continue;
    graph.values[node.output(k)].type = tracer.type(results[k].value());
    results[k] = node.outputs[k];
  }
  node.is_kept_whole = true;
  graph.nodes.push_back(std::move(node));
}

}  // namespace

std::span<const CompositeDef> composite_operators() { return kOps; }

const CompositeDef* find_composite(const Node& node) {
  static constexpr CompositeDef kByFunctionBody{.expand = expand_function_body};
  const auto* found = std::ranges::find(kOps, node.origin.op_type, &CompositeDef::name);
  if (node.domain.empty() && found != std::end(kOps)) return found;
  const bool has_row = find_operator(node) || find_structure(node);
  return !has_row && has_function_body(node) ? &kByFunctionBody : nullptr;
}

void trace_composite(Tracer& tracer, const Node& source, Node typed) {
  Graph& graph = tracer.graph();
  check_input_types(graph, typed);
  const size_t first_part = graph.nodes.size();
  const OpView op(graph, typed, {.require = [&](Guard guard) { graph.require(std::move(guard)); }});
  Results results = find_composite(source)->expand(tracer, op);
  results.resize(typed.outputs.size());

  if (tracer.model().keeps_composites_whole && !has_graph_attribute(typed)) {
    graph.nodes.resize(first_part);
    keep_whole(tracer, std::move(typed), results);
  }
  std::vector<Traced> meanings;
  for (const std::optional<ValueId>& id : results) meanings.emplace_back(id.value_or(0));
  tracer.define(source, meanings);
}

std::string stem_of(const Graph& graph, const Node& typed) {
  const auto named = std::ranges::find_if(typed.outputs, &std::optional<ValueId>::has_value);
  return named == typed.outputs.end() ? typed.origin.name : graph.values[named->value()].name;
}

}  // namespace fluorite
