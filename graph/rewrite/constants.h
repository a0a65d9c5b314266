#pragma once

// Reading, making and judging the constants that rules work on.

#include <optional>
#include <span>
#include <vector>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

// No rule computes a larger constant, or copies a larger one that is shared.
inline constexpr size_t kMaxFoldedBytes = size_t{4} << 20;

// Of a value that has data.
std::vector<double> reals(const Value& value);

// Rounds each element to `type`.
Tensor real_tensor(DType type, Integers shape, std::span<const double> elements);
Tensor integer_tensor(Integers shape, std::span<const int64_t> elements);

// Whether every element is `number`, as its type rounds it. Either zero counts as 0.
bool is_filled_with(const LinkedGraph& graph, ValueId id, double number);

// Whether `exact` rounds to `type` with full precision: it neither overflows nor underflows.
bool rounds_well(double exact, DType type);

}  // namespace fluorite
