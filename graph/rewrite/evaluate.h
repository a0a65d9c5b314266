#pragma once

#include "graph/graph.h"

namespace fluorite {

// Computes an output of static shape from inputs whose elements are known, by the operator's own
// lowering. Null if they are not, or if it would take long.
Data evaluate_output(const Graph& graph, const Node& node, size_t output);

// The result of a standard operator on other constants, if it takes at most `max_bytes`.
std::optional<Value> evaluate_on(Node node, std::vector<Value> operands, size_t max_bytes);

}  // namespace fluorite
