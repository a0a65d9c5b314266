#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "compiler/tune/task.h"

namespace fluorite::tune {

struct Budget {
  double seconds = 60;
  size_t trials = std::numeric_limits<size_t>::max();  // For each task, those of earlier runs too.
  int threads = 0;                                     // That share a run; 0 is one per CPU.
};

// Searches each task's space, for a time in proportion to its share of a run, and keeps what wins
// in `file`. It goes on from whatever that file's journal holds. Reports each trial to stderr, and
// returns a table of times before and after.
std::string tune_here(const std::vector<Task>& tasks, const Budget& budget,
                      const std::filesystem::path& file);

}  // namespace fluorite::tune
