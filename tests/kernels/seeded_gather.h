#pragma once

#include <array>
#include <vector>

#include "gather.h"

namespace fluorite::test {

inline constexpr int kSeededGathers = 300;
inline constexpr int kRunsPerGather = 3;

// A gather that is valid by construction, and the shapes of its inputs in each run.
struct SeededGather {
  Gather gather;
  std::array<std::vector<Shape>, kRunsPerGather> runs;
};

// The first branches of successive seeds go through every permutation of ranks 2 to 5.
SeededGather seeded_gather(int seed);

}  // namespace fluorite::test
