#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/op_def.h"

namespace fluorite {

class Tracer;

// A value for each output of a node, or at least for each that is not left out.
using Results = std::vector<std::optional<ValueId>>;

// An operator on tensors that is compiled as the nodes of its expansion.
struct CompositeDef {
  std::string_view name;
  // Checks the node, whose inputs have types, and adds the nodes that do its work.
  Results (*expand)(Tracer&, const OpView&);
  // As in OpDef.
  Operands shape_operands;
  // Where it does not, the operator has a row in graph/ops/.
  bool (*applies)(const OpView&) = [](const OpView& /*op*/) { return true; };
};

std::span<const CompositeDef> composite_operators();

// Null for any other operator. One that has no row of any kind is a composite if ONNX gives it a
// function body.
const CompositeDef* find_composite(const Node& node);

// Traces a node whose inputs have types.
void trace_composite(Tracer& tracer, const Node& source, Node typed);

// What the names of the values inside such a node start with.
std::string stem_of(const Graph& graph, const Node& typed);

Results expand_determinant(Tracer& tracer, const OpView& op);
Results expand_einsum(Tracer& tracer, const OpView& op);
Results expand_gru(Tracer& tracer, const OpView& op);
Results expand_lstm(Tracer& tracer, const OpView& op);
Results expand_real_range(Tracer& tracer, const OpView& op);
Results expand_rnn(Tracer& tracer, const OpView& op);

bool has_floats_that_vary(const OpView& range);

}  // namespace fluorite
