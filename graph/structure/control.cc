#include "graph/structure/control.h"

#include <fmt/format.h>

#include <utility>

#include "graph/unsupported.h"

namespace fluorite {

Decider read_decider(Tracer& tracer, const Node& source, const Traced& given, DType type,
                     std::string_view role) {
  const std::string remedy = fmt::format("make it a {} tensor of one element", to_string(type));
  const ValueId* id = std::get_if<ValueId>(&given);
  if (!id) throw Error(describe(source), {fmt::format("its {} is a sequence", role), remedy});
  const TensorType actual = tracer.type(*id);
  const Message cause("its {} is {}{}",
                      {std::string(role), to_string(actual.element), actual.shape});
  Graph& graph = tracer.graph();
  graph.require(
      {actual.element == type ? equal(actual.size(), 1) : 0, describe(source), cause, remedy});

  const ValueId known = tracer.with_formulas(source, *id, /*size=*/1);
  const Dim formula = as_formula(graph.values[known].element(0).value());
  return {known, graph.facts.simplify(type.is_bool() ? not_equal(formula, 0) : formula)};
}

void hoist_guards(Graph& graph, Body& body, const Dim& is_entered, int first_own) {
  for (Guard& guard : std::exchange(body.guards, {})) {
    if (has_symbol_from(guard.condition, first_own)) {
      body.guards.push_back(std::move(guard));
    } else {
      guard.condition = either(negation(is_entered), guard.condition);
      graph.require(std::move(guard));
    }
  }
}

void forbid_body(Tracer& tracer, const Node& source, const std::string& body, const Dim& is_entered,
                 const Error& fault) {
  tracer.graph().require(
      {.condition = negation(is_entered),
       .subject = describe(source),
       .cause = {"it enters its '{}', which cannot run because of {}", {body, fault.what()}},
       .remedy = "correct that node, or pass inputs that avoid it"});
  tracer.record("impossible_body", source);
}

void check_alike(const Node& source, const std::string& name, const TensorType& a,
                 std::string_view where_a, const TensorType& b, std::string_view where_b) {
  const std::string cause =
      fmt::format("'{}' is {} {}, but {} {}", name, to_string(a), where_a, to_string(b), where_b);
  if (a.element != b.element) throw Error(describe(source), {cause, "cast one of them"});
  if (a.rank() == b.rank()) return;
  throw Unsupported(describe(source),
                    {cause,
                     "ranks are fixed at compile time, so give both one rank, or settle the "
                     "condition by fixing or bounding an extent with --dim"});
}

std::vector<std::string> tensor_names(const Tracer& tracer, const Node& source,
                                      const std::vector<Traced>& results) {
  std::vector<std::string> names;
  for (size_t k = 0; k < results.size(); ++k) {
    const std::string name = tracer.output_name(source, k);
    const auto* sequence = std::get_if<Sequence>(&results[k]);
    if (!sequence) names.push_back(name);
    for (size_t at = 0; sequence && at < sequence->tensors.size(); ++at) {
      names.push_back(fmt::format("{}[{}]", name, at));
    }
  }
  return names;
}

}  // namespace fluorite
