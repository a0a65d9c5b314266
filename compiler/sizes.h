#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/program.h"

namespace fluorite {

// A value for each of a program's symbols, by id.
using Sizes = std::vector<int64_t>;

// Axes count as 0.
int64_t value_at(const Dim& dim, const Sizes& sizes);

// Sizes near `wanted` that pass the program's guards, if a search finds any. The symbols whose ids
// are in `pinned` keep their values.
std::optional<Sizes> sizes_passing_guards(const Program& program, Sizes wanted,
                                          const std::set<int>& pinned = {});

// Those that schedules are chosen for, which need not pass the guards.
Sizes typical_sizes(const Program& program);

}  // namespace fluorite
