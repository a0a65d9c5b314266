#pragma once

#include "graph/graph.h"

namespace fluorite {

bool depends_on(const Shape& dims, const Dim& symbol);
// By its shape or its formulas.
bool depends_on(const Value& value, const Dim& symbol);

// Whether the node has nothing to do with the symbol `rows`, or else has it only as a first extent,
// and computes each row of its results from that row of its inputs, whatever the row's number and
// however many there are.
bool is_row_wise(const Graph& graph, const Node& node, const Dim& rows);

}  // namespace fluorite
