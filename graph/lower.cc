#include "graph/lower.h"

#include <utility>

#include "graph/op_def.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;

class Lowering {
 public:
  explicit Lowering(const Graph& graph)
      : graph_(graph),
        program_{.name = graph.name,
                 .metadata = graph.metadata,
                 .bindings = graph.bindings,
                 .guards = graph.guards,
                 .facts = graph.facts},
        buffers_(graph.values.size()),
        producers_(graph.values.size()) {}

  Program run() && {
    for (const Input& input : graph_.inputs) add_input(input);
    for (const Node& node : graph_.nodes) add_node(node);
    for (const ValueId output : graph_.outputs) add_output(output);
    return std::move(program_);
  }

 private:
  // Made on first use, so that constants which served only as shapes get none.
  BufferId buffer_of(ValueId id) {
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

  // Adds a buffer, and the kernel in which `stage` fills it.
  BufferId compute(std::string name, Stage stage, const Node* origin) {
    const BufferId buffer = program_.add_buffer(
        {.name = std::move(name), .type = stage.value.type(), .size = product(stage.extents)});
    stage.store = {buffer, stage.extents, axes(stage.extents.size())};
    if (origin) stage.origins = {origin->origin};
    program_.kernels.push_back({.stages = {std::move(stage)}});
    return buffer;
  }

  void add_input(const Input& input) {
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

  void add_node(const Node& node) {
    const OpView op(graph_, node,
                    {.buffer_of = [&](ValueId id) { return buffer_of(id); },
                     .add_temporary =
                         [&](Stage stage) {
                           return compute(node.origin.name + " (temporary)", std::move(stage),
                                          &node);
                         }});
    for (size_t output = 0; output < node.outputs.size(); ++output) {
      const std::optional<ValueId>& id = node.outputs[output];
      if (!id) continue;
      producers_[*id] = &node;
      if (is_view(node, output)) {
        buffers_[*id] = buffer_of(node.inputs[0].value());
      } else if (!graph_.values[*id].data) {
        program_.kernels.push_back({.stages = lower_output(op, output)});
      }
    }
  }

  void add_output(ValueId id) {
    const Value& value = graph_.values[id];
    const Shape& shape = value.type.shape;
    BufferId buffer = buffer_of(id);
    if (program_.buffers[buffer].role != Role::kIntermediate) {
      const Scalar copy = Scalar::load(value.type.element, {buffer, shape, axes(shape.size())});
      buffer = compute(value.name, {.extents = shape, .value = copy}, producers_[id]);
    }
    program_.buffers[buffer].name = value.name;
    program_.buffers[buffer].role = Role::kOutput;
    program_.outputs.push_back({.name = value.name, .buffer = buffer, .shape = shape});
  }

  const Graph& graph_;
  Program program_;
  std::vector<std::optional<BufferId>> buffers_;  // By ValueId.
  std::vector<const Node*> producers_;            // By ValueId.
};

}  // namespace

Program lower_to_stages(const Graph& graph) { return Lowering(graph).run(); }

}  // namespace fluorite
