// AllReduce sums a tensor over the replicas of a model, each of which is a process.

#include "graph/rewrite/constants.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

Rewrite single_replica(const LinkedGraph& graph, const Node& all_reduce) {
  if (graph.replicas() != 1) return NoMatch{"--replicas is not 1"};
  return Patch(graph, all_reduce).giving(all_reduce.inputs);
}

// Then every replica holds the same. A square may have been too large to fold.
bool is_constant(const LinkedGraph& graph, ValueId id) {
  const Node* mul = graph.producer(id, "Mul");
  return graph.value(id).data || (mul && graph.input(*mul, 0).data && graph.input(*mul, 1).data);
}

// z + y * AllReduce(x) -> AllReduce(z + x) * y. The sum counts z once for each replica.
Rewrite propose_for(const LinkedGraph& graph, const Node& add, ValueId z, const Node& all_reduce,
                    ValueId y) {
  const ValueId x = all_reduce.input(0);
  if (!graph.replicas()) return NoMatch{"--replicas is not given"};
  if (!is_filled_with(graph, y, 1.0 / static_cast<double>(*graph.replicas()))) {
    return NoMatch{"the factor is not one over the number of replicas"};
  }
  if (!is_constant(graph, z)) return NoMatch{"the addend may differ between replicas"};
  if (!graph.proves_equal(graph.type(z).shape, graph.type(x).shape)) {
    return NoMatch{"the addend is not shaped like what is summed"};
  }
  Patch patch(graph, add);
  Node sum = all_reduce;
  sum.inputs = {patch.add("Add", {z, x})};
  const ValueId result = patch.add("Mul", {patch.add_copy(std::move(sum)), y});
  return std::move(patch).giving(result);
}

Rewrite add_before_all_reduce(const LinkedGraph& graph, const Node& add) {
  for (const size_t term : {0, 1}) {
    const Node* mul = graph.sole_producer(add.input(term), "Mul");
    for (size_t factor = 0; mul && factor < 2; ++factor) {
      const Node* all_reduce = graph.sole_producer(mul->input(factor), "AllReduce");
      if (!all_reduce || all_reduce->inputs.size() > 1) continue;
      return propose_for(graph, add, add.input(1 - term), *all_reduce, mul->input(1 - factor));
    }
  }
  return NoMatch{};
}

constexpr Rule kRules[] = {
    {.name = "single_replica", .root = "AllReduce", .propose = single_replica, .is_required = true},
    {.name = "add_before_all_reduce",
     .root = "Add",
     .propose = add_before_all_reduce,
     .is_for_export = true},
};

}  // namespace

std::span<const Rule> collective_rules() { return kRules; }

}  // namespace fluorite
