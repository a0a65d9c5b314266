#include "graph/lower.h"

#include <utility>

#include "graph/indices.h"
#include "graph/lowering.h"

namespace fluorite {

using Role = Buffer::Role;

Lowering::Lowering(const Graph& graph)
    : source_(graph),
      graph_(graph),
      program_{.name = graph.name,
               .metadata = graph.metadata,
               .bindings = graph.bindings,
               .facts = graph.facts,
               .blocks = {}},
      buffers_(graph.values.size()),
      producers_(graph.values.size()) {}

Program Lowering::run() && {
  StatementBuilder statements(program_, nullptr, source_.guards, nullptr);
  statements_ = &statements;
  for (const Input& input : source_.inputs) add_input(input);
  add_nodes(source_.nodes);
  for (const ValueId output : source_.outputs) add_output(output);
  statements_ = nullptr;

  program_.statements = std::move(statements).finish();
  program_.guards = std::exchange(program_.blocks.front().guards, {});
  return std::move(program_);
}

BufferId Lowering::buffer_of(ValueId id) {
  std::optional<BufferId>& buffer = buffers_[id];
  if (!buffer) {
    const Value& value = graph_.values[id];
    buffer = program_.add_buffer({.name = value.name,
                                  .role = value.data ? Role::kConstant : Role::kIntermediate,
                                  .type = value.type.element,
                                  .size = value.type.size(),
                                  .data = value.data});
  }
  return *buffer;
}

BufferId Lowering::compute(std::string name, Stage stage, const Node* origin) {
  const BufferId buffer = program_.add_buffer(
      {.name = std::move(name), .type = stage.value.type(), .size = product(stage.extents)});
  stage.store = {buffer, stage.extents, axes(stage.extents.size())};
  if (origin) stage.origins = {origin->origin};
  statements_->launch({std::move(stage)});
  return buffer;
}

Stage Lowering::reading(ValueId id) {
  const TensorType& type = graph_.values[id].type;
  return {.extents = type.shape,
          .value = Scalar::load(type.element, {buffer_of(id), type.shape, axes(type.rank())})};
}

void Lowering::add_input(const Input& input) {
  Port port{.name = graph_.values[input.value].name,
            .buffer = buffer_of(input.value),
            .shape = input.declared_shape};
  Buffer& buffer = program_.buffers[port.buffer];
  buffer.role = Role::kInput;
  buffer.size = product(port.shape);
  if (input.default_value) {
    buffer.data = input.default_value->data;
    port.default_shape = input.default_value->shape;
  }
  program_.inputs.push_back(std::move(port));
}

void Lowering::add_nodes(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    for (const std::optional<ValueId>& id : node.outputs) {
      if (id) producers_[*id] = &node;
    }
    find_operator(node) ? add_operator(node) : add_control(node);
  }
}

void Lowering::add_operator(const Node& node) {
  const auto add_temporary = [&](const TensorType& type) {
    return program_.add_buffer(
        {.name = node.origin.name + " (temporary)", .type = type.element, .size = type.size()});
  };
  const auto launch = [&](std::vector<Stage> stages) {
    for (Stage& stage : stages) stage.origins = {node.origin};
    statements_->launch(std::move(stages));
  };
  const OpView op(graph_, node,
                  {.buffer_of = [&](ValueId id) { return buffer_of(id); },
                   .add_temporary = add_temporary,
                   .launch = launch,
                   .host = this});
  if (const auto indices = find_operator(node)->indices) add_index_check(op, indices(op));

  std::vector<size_t> computed;
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    const std::optional<ValueId>& id = node.outputs[output];
    if (!id) continue;
    if (is_view(node, output)) {
      buffers_[*id] = buffer_of(node.input(0));
    } else if (!graph_.values[*id].data) {
      computed.push_back(output);
    }
  }
  lower_outputs(op, computed, launch);
}

void Lowering::add_index_check(const OpView& op, const IndexOperand& operand) {
  if (operand.extents.empty() || op.input_value(operand.input).is_known()) return;
  const BufferId buffer = program_.add_buffer({.name = op.input_name(operand.input) + " (check)",
                                               .role = Role::kFault,
                                               .type = kInt64,
                                               .size = 1});
  program_.index_checks.push_back({buffer, describe(op.node()), operand.bounds});
  statements_->launch({checking_stage(op, operand, buffer)});
}

void Lowering::add_output(ValueId id) {
  const Value& value = graph_.values[id];
  const Shape& shape = value.type.shape;
  BufferId buffer = buffer_of(id);
  // The last block writes what has a late shape, since only then is all of that known and checked.
  const bool is_late = program_.is_late(shape) || program_.is_late(program_.buffers[buffer].size);
  if (program_.buffers[buffer].role != Role::kIntermediate || control_results_.contains(buffer) ||
      is_late) {
    buffer = compute(value.name, reading(id), producers_[id]);
  }
  program_.buffers[buffer].name = value.name;
  program_.buffers[buffer].role = Role::kOutput;
  program_.outputs.push_back({.name = value.name, .buffer = buffer, .shape = shape});
}

Program lower_to_stages(const Graph& graph) { return Lowering(graph).run(); }

}  // namespace fluorite
