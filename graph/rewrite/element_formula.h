#pragma once

#include <optional>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

// The element of an integer tensor at `at`, whose entries may have axes, if it is a sum of products
// of its coordinates, as in a grid that Range, Expand and Concat build. `facts` knows those axes.
std::optional<Dim> element_formula(const LinkedGraph& graph, ValueId id, const Index& at,
                                   const Facts& facts);

}  // namespace fluorite
