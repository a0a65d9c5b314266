#pragma once

#include "graph/graph.h"
#include "ir/program.h"

namespace fluorite {

// One kernel for each node output that is neither a constant nor a view. Nothing is fused, and
// nothing dead is dropped.
Program lower_to_stages(const Graph& graph);

}  // namespace fluorite
