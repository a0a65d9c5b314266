#pragma once

#include "graph/structure/control.h"

namespace fluorite {

// A Loop's inputs. Its body has the same ones, the iteration number in place of the trip count.
struct LoopInputs {
  static constexpr size_t kTripCount = 0, kCondition = 1, kFirstCarried = 2;

  std::optional<Decider> trip_count, condition;
  std::vector<Traced> carried;

  // Whether there is an iteration of that number, if the condition has held so far.
  Dim allows(const Dim& iteration) const;
  Dim is_entered() const;
};

// What one pass through the body gives.
struct Iteration {
  std::vector<ValueId> inputs;  // The iteration number and the condition.
  Traced condition;
  std::vector<Traced> carried;
  std::vector<ValueId> scanned;
};

// Traces the body in the current scope.
Iteration trace_iteration(Tracer& tracer, const Node& source, const Dim& number,
                          const std::vector<Traced>& carried);

// The Loop's results, from a copy of its body for each iteration. Nothing if their number is not
// known at compile time, or is too large; the scope is then of no further use.
std::optional<std::vector<Traced>> unroll(Tracer& tracer, const Node& source,
                                          const LoopInputs& inputs);

}  // namespace fluorite
