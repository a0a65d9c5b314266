#pragma once

#include "graph/graph.h"

namespace fluorite {

// Enough for any shape arithmetic. Larger constant expressions are left to kernels.
inline constexpr int64_t kMaxContents = 512;

// Works out the elements of a node's output, if it is a view of known elements, or is small and
// follows from them. This runs the operator's own lowering, so no operator is written twice.
void infer_contents(Graph& graph, const Node& node, size_t output);

}  // namespace fluorite
