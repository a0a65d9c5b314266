#include "graph/contents.h"

#include <algorithm>

#include "graph/op_def.h"
#include "ir/number.h"

namespace fluorite {
namespace {

using Elements = std::vector<Element>;

// Each value stands for its own buffer, and temporaries are numbered after them.
class Evaluator {
 public:
  explicit Evaluator(const Graph& graph) : graph_(graph) {}

  std::optional<Elements> output(const Node& node, size_t output, int64_t size) {
    const OpHooks hooks{.buffer_of = std::identity(),
                        .add_temporary = std::bind_front(&Evaluator::add_temporary, this),
                        .launch = std::bind_front(&Evaluator::launch, this)};
    return run(lower_output(OpView(graph_, node, hooks), output), size);
  }

 private:
  struct Temporary {
    std::optional<int64_t> size;
    std::optional<Elements> elements;
  };

  BufferId add_temporary(const TensorType& type) {
    temporaries_.push_back({.size = type.static_size()});
    return graph_.values.size() + temporaries_.size() - 1;
  }

  void launch(const std::vector<Stage>& stages) {
    auto& [size, elements] = temporaries_[stages.front().store.buffer - graph_.values.size()];
    if (size && *size <= kMaxContents) elements = run(stages, *size);
  }

  std::optional<Elements> run(const std::vector<Stage>& stages, int64_t size) const {
    const auto source = [&](BufferId buffer, int64_t address) -> std::optional<Element> {
      if (buffer < graph_.values.size()) return graph_.values[buffer].element(address);
      const auto& temporary = temporaries_[buffer - graph_.values.size()].elements;
      return temporary ? std::optional(temporary->at(address)) : std::nullopt;
    };
    return interpret(stages, size, source, graph_.facts);
  }

  const Graph& graph_;
  std::vector<Temporary> temporaries_;
};

}  // namespace

void set_contents(Value& value, const Elements& elements) {
  const auto is_formula = [](const Element& one) { return std::holds_alternative<Dim>(one); };
  if (std::ranges::any_of(elements, is_formula)) {
    value.formulas.clear();
    std::ranges::transform(elements, std::back_inserter(value.formulas), as_formula);
    return;
  }
  std::vector<std::byte> bytes;
  for (const Element& element : elements) {
    append_number(bytes, value.type.element, std::get<Number>(element));
  }
  value.data = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

Value evaluate_output(const Graph& graph, const Node& node, size_t output, int64_t max_size) {
  Value result = graph.values[node.output(output)];
  const std::optional<int64_t> size = result.type.static_size();
  if (!size || find_operator(node)->is_opaque) return result;
  if (is_view(node, output)) {
    const Value& source = graph.values[node.input(0)];
    result.data = source.data;
    result.formulas = source.formulas;
  } else if (*size <= max_size) {
    if (const auto elements = Evaluator(graph).output(node, output, *size))
      set_contents(result, *elements);
  }
  return result;
}

void infer_contents(Graph& graph, const Node& node, size_t output) {
  graph.values[node.output(output)] = evaluate_output(graph, node, output, kMaxContents);
}

}  // namespace fluorite
