#include "graph/lower.h"

#include <utility>

#include "graph/lowering.h"
#include "graph/op_def.h"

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
    is_control(node) ? add_control(node) : add_operator(node);
  }
}

void Lowering::add_operator(const Node& node) {
  const auto add_temporary = [&](Stage stage) {
    return compute(node.origin.name + " (temporary)", std::move(stage), &node);
  };
  const OpView op(
      graph_, node,
      {.buffer_of = [&](ValueId id) { return buffer_of(id); }, .add_temporary = add_temporary});
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    const std::optional<ValueId>& id = node.outputs[output];
    if (!id) continue;
    if (is_view(node, output)) {
      buffers_[*id] = buffer_of(node.input(0));
    } else if (!graph_.values[*id].data) {
      statements_->launch(lower_output(op, output));
    }
  }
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
