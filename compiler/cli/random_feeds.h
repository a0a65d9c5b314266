#pragma once

#include <random>
#include <string>
#include <vector>

#include "compiler/cli/model_arguments.h"

namespace fluorite {

// Floats are in [-1, 1]. Integers of 32 or 64 bits are zero, which is a valid index.
loader::Tensor random_tensor(DLDataType type, std::vector<int64_t> shape, std::mt19937& random);

// Makes up each required input that `feeds` lacks. An extent comes from `dims` ("N=8" or "x.2=8"),
// else from a given input with the same symbol, else is 1 on the first axis and 64 on the others.
void add_random_feeds(const loader::Model& model, const std::vector<std::string>& dims,
                      Feeds& feeds);

}  // namespace fluorite
