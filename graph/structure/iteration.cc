// A Loop's body, traced once or once for each iteration.

#include <algorithm>

#include "graph/structure/loop.h"
#include "graph/structure/operators.h"

namespace fluorite {
namespace {

ValueId add_control(Tracer& tracer, const LoopBody::Control& control, DType type,
                    const Dim& element) {
  return tracer.add_known(control.name, {type, Shape(control.rank, 1)}, {element});
}

// Nothing unless it is a constant.
std::optional<bool> truth_of(Tracer& tracer, const Node& source, const Traced& condition) {
  const Dim formula = read_decider(tracer, source, condition, kBool, "body's condition").formula;
  return formula.constant() ? std::optional(formula != 0) : std::nullopt;
}

}  // namespace

Dim LoopInputs::allows(const Dim& iteration) const {
  return trip_count ? less(iteration, trip_count->formula) : 1;
}

Dim LoopInputs::is_entered() const { return both(allows(0), condition ? condition->formula : 1); }

Iteration trace_iteration(Tracer& tracer, const Node& source, const LoopBody& body,
                          const Dim& number, const std::vector<Traced>& carried) {
  Iteration iteration;
  iteration.inputs = {add_control(tracer, body.controls[0], kInt64, number),
                      add_control(tracer, body.controls[1], kBool, 1)};
  std::vector<Traced> arguments(iteration.inputs.begin(), iteration.inputs.end());
  std::ranges::copy(carried, std::back_inserter(arguments));

  const std::vector<Traced> results = body.trace(arguments);
  const auto first_scanned = results.begin() + 1 + std::ssize(carried);
  iteration.condition = results.front();
  iteration.carried = {results.begin() + 1, first_scanned};
  for (const Traced& scanned : std::ranges::subrange(first_scanned, results.end())) {
    if (std::holds_alternative<Sequence>(scanned)) {
      throw Error(describe(source), {.cause = "one of its scan outputs is a sequence",
                                     .remedy = "carry the sequence instead"});
    }
    iteration.scanned.push_back(std::get<ValueId>(scanned));
  }
  return iteration;
}

std::optional<std::vector<Traced>> unroll(Tracer& tracer, const Node& source,
                                          const LoopInputs& inputs) {
  if (inputs.is_entered() != 1) return std::nullopt;
  if (!inputs.condition && inputs.allows(kMaxUnrolled) != 0) return std::nullopt;
  std::vector<Traced> results = inputs.carried;
  std::vector<std::vector<ValueId>> scans;
  for (int64_t number = 0; inputs.allows(number) != 0; ++number) {
    if (number == kMaxUnrolled || inputs.allows(number) != 1) return std::nullopt;
    const Iteration iteration = trace_iteration(tracer, source, inputs.body, number, results);
    results = iteration.carried;
    scans.resize(iteration.scanned.size());
    for (size_t k = 0; k < scans.size(); ++k) scans[k].push_back(iteration.scanned[k]);

    const std::optional<bool> goes_on =
        inputs.condition ? truth_of(tracer, source, iteration.condition) : true;
    if (!goes_on) return std::nullopt;
    if (!*goes_on) break;
  }
  for (const std::vector<ValueId>& slices : scans) {
    results.emplace_back(
        stack(tracer, source, slices, 0, tracer.output_name(source, results.size())));
  }
  return results;
}

}  // namespace fluorite
