#include "graph/op_def.h"

#include <map>
#include <stdexcept>
#include <utility>

#include "graph/ops/families.h"
#include "ir/error.h"

namespace fluorite {
namespace {

using Table = std::map<std::pair<std::string_view, std::string_view>, const OpDef*>;

Table build_table() {
  Table table;
  for (const Family& family : kFamilies) {
    for (const OpDef& def : family.operators()) {
      ensure(table.emplace(std::pair(def.domain, def.name), &def).second,
             "an operator has one row");
    }
  }
  return table;
}

// Any rule's arithmetic may overflow on the numbers in a model.
template <typename Rule>
auto blaming_overflow_on(const OpView& op, const Rule& rule) {
  try {
    return rule();
  } catch (const std::overflow_error& error) {
    op.reject({.cause = error.what(), .remedy = "check the node's attributes and shape operands"});
  }
}

TensorType settled_type(const OpView& op) {
  op.reject(
      {.cause = "it is kept whole, so its inputs cannot change", .remedy = "leave it as it is"});
}

}  // namespace

const OpDef* find_operator(const Node& node) {
  static constexpr OpDef kWhole{.type = settled_type, .is_opaque = true};
  if (node.is_kept_whole) return &kWhole;
  static const Table table = build_table();
  const auto found = table.find({node.domain, node.origin.op_type});
  return found == table.end() ? nullptr : found->second;
}

std::vector<TensorType> output_types(const OpView& op) {
  const auto one_or_all = [&](auto rule) { return std::vector<TensorType>{rule(op)}; };
  return blaming_overflow_on(
      op, [&] { return std::visit(one_or_all, find_operator(op.node())->type); });
}

bool is_view(const Node& node, size_t output) {
  return output == 0 && !is_control(node) && find_operator(node)->is_view;
}

std::vector<Stage> lower_output(const OpView& op, size_t output) {
  return blaming_overflow_on(op, [&]() -> std::vector<Stage> {
    const auto& lower = find_operator(op.node())->lower;
    if (const auto* stages = std::get_if<StagesRule>(&lower)) return (*stages)(op, output);
    const Shape shape = op.output_type(output).shape;
    if (const auto* elements = std::get_if<ElementsRule>(&lower)) {
      return {op.fill(output, shape, (*elements)(op).at(output))};
    }
    return {op.fill(output, shape, std::get<ElementRule>(lower)(op, axes(shape.size())))};
  });
}

void lower_outputs(const OpView& op, const std::vector<size_t>& outputs,
                   const std::function<void(std::vector<Stage>)>& launch) {
  const auto* rule = std::get_if<ElementsRule>(&find_operator(op.node())->lower);
  const std::vector<Scalar> elements =
      rule ? blaming_overflow_on(op, [&] { return (*rule)(op); }) : std::vector<Scalar>();
  for (const size_t output : outputs) {
    launch(rule ? std::vector{op.fill(output, op.output_type(output).shape, elements.at(output))}
                : lower_output(op, output));
  }
}

}  // namespace fluorite
