#pragma once

#include <set>

#include "graph/import.h"

namespace fluorite {

// One call of a function, now inlined.
struct InlinedCall {
  Origin origin;
  std::vector<ValueId> results;  // Those that its own nodes compute, named by the caller or not.
};

// Drops the unused outputs of each If and each call, and the nodes that only they needed. Then
// moves each SequenceAt that is the only reader of an If's output into the branches. Both come
// before shapes, so that the branches need agree only on what is read.
//
// The nodes at the positions in `checked` stay even if unused, so that their faults are reported.
void prune(OnnxGraph& model, const std::vector<InlinedCall>& calls,
           const std::set<size_t>& checked);

}  // namespace fluorite
