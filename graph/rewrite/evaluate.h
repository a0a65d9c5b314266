#pragma once

#include "graph/graph.h"

namespace fluorite {

// Computes an output of static shape from inputs whose elements are known, by the operator's own
// lowering. Null if they are not, or if it would take long.
Data evaluate_output(const Graph& graph, const Node& node, size_t output);

}  // namespace fluorite
