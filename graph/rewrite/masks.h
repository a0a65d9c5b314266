#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace fluorite {

inline constexpr std::string_view kMaskToWhere = "mask_to_where";

// Exporters write `y[mask] = f(x[mask])` with NonZero, GatherND and ScatterND. Where f takes each
// row by itself, this applies it to all rows and chooses with a Where, so that no count has to be
// read back. It changes the types of many nodes at once, which a rule cannot.
//
// Shape operands that it adds are formulas which no node computes, so the result cannot be
// exported.
std::vector<Firing> turn_masks_to_wheres(Graph& graph);

}  // namespace fluorite
