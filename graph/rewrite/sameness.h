#pragma once

#include "graph/graph.h"

namespace fluorite {

// Whether two nodes apply the same operator, with the same attributes, to the same operands, and
// name the same results. Small constants count as the same if their bits are.
bool same_computation(const Graph& graph, const Node& a, const Node& b);
uint64_t hash_computation(const Graph& graph, const Node& node);

}  // namespace fluorite
