#pragma once

#include <vector>

#include "graph/shapes.h"

namespace fluorite {

// Adds the inputs to a graph that has its nodes. Each extent that varies becomes a symbol, and so
// does each element of a small integer input that decides a shape.
void declare_inputs(Graph& graph, const std::vector<DeclaredInput>& inputs,
                    const std::vector<DimRange>& ranges);

}  // namespace fluorite
