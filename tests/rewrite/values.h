#pragma once

#include <string>

#include "graph/graph.h"

namespace fluorite {

// Interprets two graphs with the same inputs and symbols, at several sizes that the first one's
// guards allow. Says where their outputs differ, or is empty.
std::string compare_values(const Graph& before, const Graph& after, double tolerance);

}  // namespace fluorite
