#pragma once

// Reading, making and judging the constants that rules work on.

#include <optional>
#include <span>
#include <vector>

#include "graph/rewrite/linked_graph.h"

namespace fluorite {

// The interpreter computes no larger constant, and no rule copies a larger one that is shared.
inline constexpr size_t kMaxFoldedBytes = size_t{4} << 20;

// Of a value that has data.
std::vector<double> reals(const Value& value);

// Rounds each element to `type`.
Tensor real_tensor(DType type, Integers shape, std::span<const double> elements);
Tensor integer_tensor(Integers shape, std::span<const int64_t> elements);

// The result of a node's operator on other constants, if it has at most `max_size` elements.
std::optional<Value> evaluate_on(Node node, std::vector<Value> operands, int64_t max_size);

// Whether every element is `number`, as its type rounds it. Either zero counts as 0.
bool is_filled_with(const LinkedGraph& graph, ValueId id, double number);

// Whether `exact` rounds to `type` with full precision: it neither overflows nor underflows.
bool rounds_well(double exact, DType type);

}  // namespace fluorite
