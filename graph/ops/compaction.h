#pragma once

#include "graph/op_view.h"

namespace fluorite {

struct Compaction {
  Array counts;     // Of each row.
  Array positions;  // In order. Rows that keep fewer than the most are filled up with 0.
};

// Finds where `keeps` holds along the last axis of `shape`, and binds `count` to the most that any
// row keeps.
Compaction compact(const OpView& op, const Shape& shape, const Scalar& keeps, const Dim& count);

}  // namespace fluorite
