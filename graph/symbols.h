#pragma once

#include <vector>

#include "graph/shapes.h"

namespace fluorite {

// Adds the model's inputs to an empty graph. Each extent that varies becomes a symbol, and so does
// each element of a small integer input that decides a shape, and a lone one that decides a branch.
void declare_inputs(Graph& graph, const OnnxGraph& model, const std::vector<DimRange>& ranges);

}  // namespace fluorite
