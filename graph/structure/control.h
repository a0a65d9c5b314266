#pragma once

// What If and Loop have in common.

#include "graph/structure/tracer.h"
#include "ir/error.h"

namespace fluorite {

// The one element of a condition or a trip count, and a value that has it as a formula.
struct Decider {
  ValueId value = 0;
  Dim formula;
};

// `role` is what a message calls it.
Decider read_decider(Tracer& tracer, const Node& source, const Traced& given, DType type,
                     std::string_view role);

// Moves out of `body` the guards that have no symbol from `first_own` on, so that they are checked
// as early as can be. They apply only where `is_entered` holds.
void hoist_guards(Graph& graph, Body& body, const Dim& is_entered, int first_own);

// Refuses the runs that would enter a body which has `fault` whatever its inputs are.
void forbid_body(Tracer& tracer, const Node& source, const std::string& body, const Dim& is_entered,
                 const Error& fault);

// Checks that a result keeps its element type and its rank between two places.
void check_alike(const Node& source, const std::string& name, const TensorType& a,
                 std::string_view where_a, const TensorType& b, std::string_view where_b);

// A name for each tensor of the first results: "y", or "y[0]", "y[1]" and so on in a sequence.
std::vector<std::string> tensor_names(const Tracer& tracer, const Node& source,
                                      const std::vector<Traced>& results);

}  // namespace fluorite
