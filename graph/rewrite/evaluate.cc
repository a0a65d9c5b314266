#include "graph/rewrite/evaluate.h"

#include <algorithm>

#include "graph/op_def.h"
#include "graph/rewrite/strided.h"
#include "graph/shapes.h"
#include "ir/number.h"

namespace fluorite {
namespace {

// The interpreter takes microseconds for each element.
constexpr int64_t kMaxInterpreted = 4096;

// Each value stands for its own buffer, and temporaries are numbered after them.
class Evaluator {
 public:
  explicit Evaluator(const Graph& graph) : graph_(graph) {}

  Data output(const Node& node, size_t output) {
    const OpHooks hooks{.buffer_of = std::identity(), .add_temporary = [&](Stage stage) {
                          return add_temporary(std::move(stage));
                        }};
    return run(lower_output(OpView(graph_, node, hooks), output),
               graph_.values[node.output(output)].type);
  }

 private:
  BufferId add_temporary(Stage stage) {
    const BufferId buffer = graph_.values.size() + temporaries_.size();
    const TensorType type{stage.value.type(), stage.extents};
    stage.store = {buffer, stage.extents, axes(stage.extents.size())};
    temporaries_.push_back({.type = type, .data = run({stage}, type)});
    return buffer;
  }

  const Value& value(BufferId buffer) const {
    const size_t count = graph_.values.size();
    return buffer < count ? graph_.values[buffer] : temporaries_[buffer - count];
  }

  Data run(const std::vector<Stage>& stages, const TensorType& type) const {
    const std::optional<int64_t> size = type.static_size();
    if (!size) return nullptr;
    std::vector<std::byte> bytes(*size * type.element.bytes());
    const auto data_of = [&](BufferId buffer) { return value(buffer).data; };
    const auto run_fast = [&](const Stage& stage) { return run_strided(stage, data_of, bytes); };
    if (std::ranges::all_of(stages, run_fast)) {
      return std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    }
    return *size <= kMaxInterpreted ? run_slowly(stages, type.element, *size) : nullptr;
  }

  Data run_slowly(const std::vector<Stage>& stages, DType type, int64_t size) const {
    const auto source = [&](BufferId buffer, int64_t address) {
      return value(buffer).element(address);
    };
    const auto elements = interpret(stages, size, source, graph_.facts);
    if (!elements) return nullptr;
    std::vector<std::byte> bytes;
    for (const Element& element : *elements) {
      if (!std::holds_alternative<Number>(element)) return nullptr;
      append_number(bytes, type, std::get<Number>(element));
    }
    return std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  }

  const Graph& graph_;
  std::vector<Value> temporaries_;
};

}  // namespace

Data evaluate_output(const Graph& graph, const Node& node, size_t output) {
  if (is_view(node, output)) return graph.values[node.input(0)].data;
  return find_operator(node)->is_opaque ? nullptr : Evaluator(graph).output(node, output);
}

std::optional<Value> evaluate_on(Node node, std::vector<Value> operands, size_t max_bytes) {
  Graph graph{.values = std::move(operands)};
  node.inputs.clear();
  for (ValueId id = 0; id < graph.values.size(); ++id) node.inputs.emplace_back(id);
  node.outputs = {graph.values.size()};
  graph.values.emplace_back();
  infer_node(graph, node, [&](Guard guard) { graph.require(std::move(guard)); });
  Value& result = graph.values.back();
  if (result.type.static_size().value() * result.type.element.bytes() > max_bytes)
    return std::nullopt;
  if (!result.data) result.data = evaluate_output(graph, node, 0);
  return result.data ? std::optional(result) : std::nullopt;
}

}  // namespace fluorite
