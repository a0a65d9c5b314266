#include "graph/rewrite/row_wise.h"

#include <algorithm>

#include "graph/op_def.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

bool has_rows_first(const Shape& shape, const Dim& rows) {
  return !shape.empty() && shape.front() == rows && !depends_on(slice(shape, 1), rows);
}

bool is_row_wise(const Graph& graph, const Stage& stage, const Dim& rows) {
  const auto along = std::ranges::find(stage.extents, rows);
  if (along == stage.extents.end() || stage.kind() == StageKind::kContract) return false;
  const Dim row = Dim::axis(along - stage.extents.begin());
  const auto is_free = [&](const Shape& dims) {
    return !depends_on(dims, rows) && !depends_on(dims, row);
  };
  const auto stays_in_row = [&](const Access& access) {
    return has_rows_first(access.shape, rows) && access.index.front() == row &&
           is_free(slice(access.index, 1));
  };
  const auto is_allowed = [&](const Scalar& node) {
    if (!node->access) return is_free({node->dim});
    const Access& access = *node->access;
    const bool is_shared =
        is_free(access.shape) && is_free(access.index) &&
        (access.buffer >= graph.values.size() || !depends_on(graph.values[access.buffer], rows));
    return is_free({node->dim}) && (is_shared || stays_in_row(access));
  };
  Shape others = stage.all_extents();
  others[along - stage.extents.begin()] = stage.reduction ? stage.sum().when : 1;
  return is_free(others) && is_free({stage.when, stage.active}) && stays_in_row(stage.store) &&
         std::ranges::all_of(nodes_of(stage.roots()), is_allowed);
}

}  // namespace

bool depends_on(const Shape& dims, const Dim& symbol) {
  return std::ranges::any_of(dims, [&](const Dim& dim) {
    return std::ranges::any_of(atoms_of(dim),
                               [&](const AtomPtr& atom) { return *atom == *symbol.atom(); });
  });
}

bool depends_on(const Value& value, const Dim& symbol) {
  return depends_on(value.type.shape, symbol) || depends_on(value.formulas, symbol);
}

bool is_row_wise(const Graph& graph, const Node& node, const Dim& rows) {
  const auto is_reached = [&](const std::optional<ValueId>& id) {
    return id && depends_on(graph.values[*id], rows);
  };
  if (std::ranges::none_of(node.inputs, is_reached) &&
      std::ranges::none_of(node.outputs, is_reached)) {
    return true;
  }
  const auto is_rows = [&](const std::optional<ValueId>& id) {
    return !id || has_rows_first(graph.values[*id].type.shape, rows);
  };
  const OpDef* row = find_operator(node);
  if (!row || row->is_opaque || !std::ranges::all_of(node.outputs, is_rows)) return false;
  if (row->is_view) return is_rows(node.inputs.front());

  // Each value stands for its own buffer, and temporaries are numbered after them.
  bool holds = true;
  const auto check = [&](const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) holds &= is_row_wise(graph, stage, rows);
  };
  const OpView op(graph, node,
                  {.buffer_of = std::identity(),
                   .add_temporary = [&](const TensorType&) { return graph.values.size(); },
                   .launch = check});
  std::vector<size_t> outputs;
  for (size_t k = 0; k < node.outputs.size(); ++k) {
    if (node.outputs[k]) outputs.push_back(k);
  }
  lower_outputs(op, outputs, check);
  return holds;
}

}  // namespace fluorite
