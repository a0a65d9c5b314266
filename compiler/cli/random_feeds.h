#pragma once

#include <string>
#include <vector>

#include "compiler/cli/model_arguments.h"

namespace fluorite {

// Makes up each required input that `feeds` lacks. An extent comes from `dims` ("N=8" or "x.2=8"),
// else from a given input with the same symbol, else is 1 on the first axis and 64 on the others.
void add_random_feeds(const loader::Model& model, const std::vector<std::string>& dims,
                      Feeds& feeds);

}  // namespace fluorite
