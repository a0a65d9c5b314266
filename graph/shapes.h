#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/import.h"

namespace fluorite {

// What the user promises about one extent. Equal bounds fix it.
struct DimRange {
  std::string name;  // A symbol, or an input's axis such as "x.2".
  int64_t least = 0, typical = 0, most = 0;
};

// Gives every value a symbolic type and every small tensor its contents, where they follow from
// constants and symbols, and collects the guards that all this relies on. No sequence is left, and
// no If whose condition is a constant.
Graph infer_shapes(const OnnxGraph& model, const std::vector<DimRange>& ranges);

// The same for the results of one node, whose guards go to `require`.
void infer_node(Graph& graph, const Node& node, const std::function<void(Guard)>& require);

}  // namespace fluorite
