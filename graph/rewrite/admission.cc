#include "graph/rewrite/admission.h"

#include <fmt/format.h>

#include "graph/shapes.h"

namespace fluorite {
namespace {

using Require = std::function<void(Guard)>;

void check_type(const Node& root, const Value& old, const Value& result, const Require& require) {
  if (old.type == result.type) return;
  Dim is_same = old.type.element == result.type.element && old.type.rank() == result.type.rank();
  for (size_t axis = 0; is_same != 0 && axis < old.type.rank(); ++axis) {
    is_same = both(is_same, equal(old.type.shape[axis], result.type.shape[axis]));
  }
  require({.condition = is_same,
           .subject = describe(root),
           .cause = {"rewriting it changes '{}' from {}{} to {}{}",
                     {old.name, to_string(old.type.element), old.type.shape,
                      to_string(result.type.element), result.type.shape}},
           .remedy = "give its inputs the types that the operator's specification asks for"});
}

// A formula that comes out in another form could not be told from a wrong one.
void check_formulas(const Node& root, const Value& old, const Value& result,
                    const Require& require) {
  if (old.formulas.empty() || result.formulas.empty() || old.formulas == result.formulas) return;
  for (size_t k = 0; k < old.formulas.size(); ++k) {
    require({.condition = equal(old.formulas[k], result.formulas.at(k)),
             .subject = describe(root),
             .cause = {"rewriting it changes '{}' from {} to {}",
                       {old.name, old.formulas, result.formulas}},
             .remedy = "disable the rule"});
  }
}

void infer_and_check(LinkedGraph& graph, const Node& root, const Patch& patch,
                     const Require& require) {
  for (const Node& node : patch.nodes()) infer_node(graph.graph(), node, require);
  ensure(patch.results().size() <= root.outputs.size(),
         "a patch has no more results than its root");
  for (size_t k = 0; k < root.outputs.size(); ++k) {
    if (!root.outputs[k]) continue;
    if (k < patch.results().size() && patch.results()[k]) {
      const Value &old = graph.output(root, k), &result = graph.value(*patch.results()[k]);
      check_type(root, old, result, require);
      check_formulas(root, old, result, require);
    } else {
      ensure(graph.use_count(root.output(k)) == 0, "a patch replaces every result that is used");
    }
  }
}

// Consumers were typed, and will be lowered, by what was known of the old results.
void inherit_contents(Graph& graph, const Node& root, const Patch& patch) {
  for (size_t k = 0; k < patch.results().size(); ++k) {
    if (!root.outputs[k] || !patch.results()[k]) continue;
    Value& result = graph.values[*patch.results()[k]];
    if (result.is_known()) continue;
    const Value& old = graph.values[root.output(k)];
    result.data = old.data;
    result.formulas = old.formulas;
  }
}

}  // namespace

std::optional<NoMatch> admit(LinkedGraph& linked, const Node& root, const Patch& patch,
                             bool is_required) {
  Graph& graph = linked.graph();
  const size_t old_count = graph.values.size();
  graph.values.insert(graph.values.end(), patch.values().begin(), patch.values().end());
  try {
    infer_and_check(linked, root, patch, [&](Guard guard) {
      if (is_required) return graph.require(std::move(guard));
      if (graph.facts.proves(guard.condition)) return;
      throw Error(guard.subject,
                  {.cause = "it may be that " + to_string(guard.cause), .remedy = guard.remedy});
    });
  } catch (const Error& error) {
    if (is_required) throw;
    graph.values.resize(old_count);
    return NoMatch{fmt::format("its patch does not fit {}", error.what())};
  }
  inherit_contents(graph, root, patch);
  return std::nullopt;
}

}  // namespace fluorite
