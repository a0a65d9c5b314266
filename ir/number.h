#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ir/scalar.h"

namespace fluorite {

// Rounds, truncates or wraps `value` to what `type` can hold. `from` matters only for uint64.
Number convert(const Number& value, DType type, DType from = kInt64);

// Applies an operation from kNeg to kLessEqual, exactly as generated code does, up to the accuracy
// of transcendental functions. `type` is the operands'.
Number compute(Op op, DType type, std::span<const Number> operands);
// The same, for a node that may also be a cast.
Number compute(const ScalarNode& node, std::span<const Number> operands);

// Element `position` of little-endian tensor data.
Number read_number(std::span<const std::byte> data, DType type, size_t position);
void append_number(std::vector<std::byte>& data, DType type, const Number& value);

}  // namespace fluorite
