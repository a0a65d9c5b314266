// A Loop's body, traced once or once for each iteration.

#include <algorithm>

#include "graph/structure/loop.h"
#include "graph/structure/operators.h"

namespace fluorite {
namespace {

// Some exporters declare the iteration number and the condition as vectors of one element.
ValueId add_scalar(Tracer& tracer, ValueId input, DType type, const Dim& element) {
  const OnnxGraph& model = tracer.model();
  const auto declared = model.declared_ranks.find(input);
  const size_t rank = declared == model.declared_ranks.end() ? 0 : declared->second;
  return tracer.add_known(model.value_names[input], {type, Shape(rank, 1)}, {element});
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

Iteration trace_iteration(Tracer& tracer, const Node& source, const Dim& number,
                          const std::vector<Traced>& carried) {
  const Body& body = source.bodies.front();
  Iteration iteration;
  iteration.inputs = {add_scalar(tracer, body.inputs[0], kInt64, number),
                      add_scalar(tracer, body.inputs[1], kBool, 1)};
  std::vector<Traced> arguments(iteration.inputs.begin(), iteration.inputs.end());
  std::ranges::copy(carried, std::back_inserter(arguments));

  const std::vector<Traced> results = tracer.splice(body, arguments);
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
    const Iteration iteration = trace_iteration(tracer, source, number, results);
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
