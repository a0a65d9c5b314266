// Replaces the nodes that compute a shape by fewer that state the same formulas.

#include <algorithm>
#include <map>

#include "graph/rewrite/emit.h"
#include "graph/rewrite/formula_writer.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

// Bounds the search for each root. A patch of more nodes is never worth it.
constexpr size_t kMaxCone = 64;

bool has_formulas(const LinkedGraph& graph, const Node& node) {
  return !is_control(node) && node.outputs.size() == 1 && node.outputs[0] &&
         !graph.output(node).formulas.empty();
}

bool goes_with_its_result(const Node* node) {
  return node && node->outputs.size() == 1 && !is_control(*node);
}

// What would go if a root went.
struct Cone {
  size_t size = 0;
  bool has_data_nodes = false;  // Computed for the sake of their shapes alone.
  std::vector<ValueId> leaves;  // Read by the cone, and by something else.
};

Cone cone_of(const LinkedGraph& graph, const Node& root) {
  Cone cone;
  std::map<ValueId, size_t> uses_inside;
  for (std::vector<const Node*> open = {&root}; !open.empty() && cone.size < kMaxCone;
       ++cone.size) {
    const Node& node = *open.back();
    open.pop_back();
    cone.has_data_nodes |= !has_formulas(graph, node);
    for (const std::optional<ValueId>& id : node.inputs) {
      if (!id || graph.value(*id).data || ++uses_inside[*id] < graph.use_count(*id)) continue;
      const Node* producer = graph.producer(*id);
      if (goes_with_its_result(producer)) open.push_back(producer);
    }
  }
  for (const auto& [id, uses] : uses_inside) {
    const Node* producer = graph.producer(id);
    if (uses < graph.use_count(id) || !goes_with_its_result(producer)) {
      cone.leaves.push_back(id);
    }
  }
  return cone;
}

std::optional<ValueId> restate(const LinkedGraph& graph, Patch& patch, const Value& value,
                               const Cone& cone) {
  FormulaWriter writer(graph, patch);
  for (const ValueId leaf : cone.leaves) {
    if (!graph.value(leaf).formulas.empty()) writer.offer_elements(leaf);
  }
  writer.offer_inputs_of(value.formulas);
  for (const ValueId leaf : cone.leaves) writer.offer_shape(leaf);

  const TensorType& type = value.type;
  std::optional<ValueId> result =
      type.rank() == 0 ? writer.scalar(value.formulas[0]) : writer.list(value.formulas);
  if (result && type.rank() > 1)
    result = emit::reshape(patch, *result, writer.list(type.shape).value());
  if (result && type.element != kInt64) result = emit::cast(patch, *result, type.element);
  return result;
}

// Measuring an intermediate is a use of it, which stands in the way of other rules.
bool measures_only_inputs_now(const LinkedGraph& graph, const Cone& cone, const Patch& patch) {
  const auto is_intermediate = [&](ValueId id) {
    return graph.producer(id) && graph.value(id).formulas.empty();
  };
  const auto measures_one = [&](const Node& node) {
    return node.origin.op_type == "Shape" && graph.producer(node.input(0));
  };
  return std::ranges::any_of(cone.leaves, is_intermediate) &&
         std::ranges::none_of(patch.nodes(), measures_one);
}

// Each firing leaves fewer nodes on data, or else fewer on shapes, or else fewer measurements of
// intermediates, so firings come to an end.
Rewrite restate_shapes(const LinkedGraph& graph, const Node& node) {
  if (!has_formulas(graph, node)) return NoMatch{};
  const Node* user = graph.sole_user(node.output());
  if (user && has_formulas(graph, *user)) return NoMatch{};  // It is part of that one's cone.

  const Cone cone = cone_of(graph, node);
  Patch patch(graph, node);
  const std::optional<ValueId> result = restate(graph, patch, graph.output(node), cone);
  if (!result) return NoMatch{"nothing else states one of its symbols"};
  const size_t size = patch.nodes().size();
  const bool is_better = size < (cone.has_data_nodes ? kMaxCone : cone.size) ||
                         (size == cone.size && measures_only_inputs_now(graph, cone, patch));
  if (!is_better) return NoMatch{};
  return std::move(patch).giving(*result);
}

constexpr Rule kRules[] = {
    {.name = "restate_shapes", .propose = restate_shapes},
};

}  // namespace

std::span<const Rule> shape_rules() { return kRules; }

}  // namespace fluorite
