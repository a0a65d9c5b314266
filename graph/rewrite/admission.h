#pragma once

#include <optional>

#include "graph/rewrite/rule.h"

namespace fluorite {

// Adds the patch's values to the graph, with their types, if its nodes are valid and its results
// have the types of the root's. Otherwise says why not, and leaves the graph as it was.
//
// Only a required patch may rely on a new guard, and its faults are thrown.
std::optional<NoMatch> admit(LinkedGraph& graph, const Node& root, const Patch& patch,
                             bool is_required);

}  // namespace fluorite
