#pragma once

#include <random>

#include "loader/tensor.h"

namespace fluorite::loader {

// Floats are in [-1, 1]. Integers of 32 or 64 bits are zero, which is a valid index.
Tensor random_tensor(DLDataType type, std::vector<int64_t> shape, std::mt19937& random);

}  // namespace fluorite::loader
