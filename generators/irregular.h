#pragma once

#include <vector>

#include "ir/program.h"

// Algorithms that shorten the chain of steps in an irregular stage. Each gives stages to launch in
// order, of which the last stores what the original did.
namespace fluorite {

// Scans pieces of `length` side by side, each starting from the total of those before it. Those
// totals are a shorter scan, which is cut up in turn, `depth` times in all. Any other stage, and a
// scan whose terms read its total, is left whole.
std::vector<Stage> scan_in_pieces(const Stage& stage, int64_t length, int depth, Program& program);

// Whether the result is the same in any order of steps, and a GPU can take each step atomically.
bool commutes_atomically(const Stage& stage);

// Finds the last step to store at each element, by a scatter that commutes, and takes only those.
std::vector<Stage> place_last_claims(const Stage& place, Program& program);

// The stage with each step as a point of its own.
Stage steps_as_points(Stage stage);

}  // namespace fluorite
