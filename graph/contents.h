#pragma once

#include "graph/graph.h"

namespace fluorite {

// Enough for any shape arithmetic. Larger constant expressions are left to kernels.
inline constexpr int64_t kMaxContents = 512;

// A node's output with its elements, if it is a view of known elements, or follows from them and
// has at most `max_size`. This runs the operator's own lowering, so no operator is written twice.
Value evaluate_output(const Graph& graph, const Node& node, size_t output, int64_t max_size);

// Records those of a small output in the graph.
void infer_contents(Graph& graph, const Node& node, size_t output);

// As data if all are numbers, and otherwise as formulas.
void set_contents(Value& value, const std::vector<Element>& elements);

}  // namespace fluorite
