#pragma once

#include <optional>

#include "ir/program.h"

namespace fluorite {

// A reduction in two steps where it is long, which keeps a sum accurate and gives threads work when
// there are few outputs. The pieces depend on the shape alone, so results are repeatable.
struct PartialSums {
  Stage pieces;  // Reduces each piece into a new buffer.
  Stage total;   // Reduces that buffer.
  Stage whole;   // The original, at the shapes where it is short.
};

// Pieces have at most `most_terms` terms. Nothing if the reduce stage never has more.
std::optional<PartialSums> split_reduction(const Stage& stage, int64_t most_terms,
                                           Program& program);

}  // namespace fluorite
