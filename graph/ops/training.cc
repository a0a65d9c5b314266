// Operators of training graphs. Rewrite rules stand in for their lowerings.

#include "graph/ops/training.h"

#include <algorithm>

#include "graph/ops/families.h"

namespace fluorite {
namespace {

using Names = std::vector<std::string>;

std::vector<TensorType> gradient_types(const OpView& op) {
  const size_t xs = op.attribute<Names>("xs").value_or(Names()).size();
  const size_t variables = xs + op.attribute<Names>("zs").value_or(Names()).size();
  const size_t y = op.input_count() - 1, given = y - variables;
  op.require(given == variables && op.output_count() <= xs,
             {"it has {} inputs and {} outputs for {} names in 'xs' and {} in 'zs'",
              {given, op.output_count(), xs, variables - xs}},
             "give it an input for each name, and an output for each of 'xs'");
  const auto require_float = [&](size_t input) {
    op.require(op.input_type(input).element.is_float(),
               {"'{}' is not a float", {op.input_name(input)}},
               "differentiate floats only, and list other variables under 'zs'");
  };
  require_float(y);
  std::vector<TensorType> types;
  for (size_t k = 0; k < variables; ++k) {
    const TensorType type = op.input_type(k), named = op.input_type(variables + k);
    op.require(
        type.element == named.element && type.rank() == named.rank(),
        {"'{}' is {}, but stands for '{}', which is {}",
         {op.input_name(k), to_string(type), op.input_name(variables + k), to_string(named)}},
        "give each variable a value of its own element type and rank");
    if (op.has_output(k)) require_float(k);
    types.push_back(type);
  }
  return types;
}

std::vector<TensorType> all_reduce_types(const OpView& op) {
  op.require(op.input_count() == op.output_count(), "its inputs and outputs differ in number",
             "give it one output for each input");
  std::vector<TensorType> types;
  for (size_t k = 0; k < op.input_count(); ++k) types.push_back(op.input_type(k));
  return types;
}

std::vector<Stage> all_reduce_stages(const OpView& op, size_t /*output*/) {
  op.reject({.cause = "it sums over several processes, and a compiled model runs in one",
             .remedy = "pass --replicas 1 if there is only one"});
}

constexpr OpDef kOps[] = {
    {.domain = "ai.onnx.preview.training",
     .name = "Gradient",
     .type = gradient_types,
     .is_opaque = true},
    {.domain = "com.microsoft",
     .name = "AllReduce",
     .type = all_reduce_types,
     .lower = all_reduce_stages,
     .is_opaque = true},
};

}  // namespace

GradientOperands GradientOperands::of(const Node& gradient) {
  const size_t count = gradient.inputs.size() / 2;
  GradientOperands operands{.y = gradient.input(2 * count)};
  for (size_t k = 0; k < count; ++k) {
    operands.point.push_back(gradient.input(k));
    operands.variables.push_back(gradient.input(count + k));
  }
  return operands;
}

std::vector<std::optional<ValueId>> GradientOperands::inputs() const {
  std::vector<std::optional<ValueId>> all(point.begin(), point.end());
  all.insert(all.end(), variables.begin(), variables.end());
  all.emplace_back(y);
  return all;
}

std::vector<std::string> names_in_attributes(const Node& node) {
  if (node.domain != kOps[0].domain || node.origin.op_type != kOps[0].name) return {};
  Names names = std::get<Names>(node.attributes.at("xs"));
  if (const auto zs = node.attributes.find("zs"); zs != node.attributes.end()) {
    std::ranges::copy(std::get<Names>(zs->second), std::back_inserter(names));
  }
  names.push_back(std::get<std::string>(node.attributes.at("y")));
  return names;
}

std::span<const OpDef> training_ops() { return kOps; }

}  // namespace fluorite
