#pragma once

#include <array>
#include <functional>

#include "graph/structure/control.h"

namespace fluorite {

// What a Loop repeats: a body of the model, or one that the compiler writes.
struct LoopBody {
  struct Control {
    std::string name;
    size_t rank = 0;  // Some exporters declare a vector of one element.
  };

  std::string name = "body";
  std::array<Control, 2> controls = {{{"iteration"}, {"condition"}}};
  bool has_scan_outputs = false;
  // From the controls and the carried values, to the condition, those values and the scan outputs.
  std::function<std::vector<Traced>(const std::vector<Traced>&)> trace;
};

// A Loop's inputs. Its body has the same ones, the iteration number in place of the trip count.
struct LoopInputs {
  static constexpr size_t kTripCount = 0, kCondition = 1, kFirstCarried = 2;

  std::optional<Decider> trip_count, condition;
  std::vector<Traced> carried;
  LoopBody body;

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
Iteration trace_iteration(Tracer& tracer, const Node& source, const LoopBody& body,
                          const Dim& number, const std::vector<Traced>& carried);

// The Loop's results, from a copy of its body for each iteration. Nothing if their number is not
// known at compile time, or is too large; the scope is then of no further use.
std::optional<std::vector<Traced>> unroll(Tracer& tracer, const Node& source,
                                          const LoopInputs& inputs);

// Adds the nodes of one iteration, given its number and the carried tensors. Gives the next of
// those, and then any others, which are stacked.
using Step =
    std::function<std::vector<ValueId>(ValueId number, const std::vector<ValueId>& carried)>;

// A Loop of `count` iterations, as part of the source's work.
std::vector<ValueId> repeat(Tracer& tracer, const Node& source, ValueId count,
                            const std::vector<ValueId>& carried, const Step& step);

}  // namespace fluorite
