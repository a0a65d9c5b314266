#include "graph/contents.h"

#include <algorithm>

#include "graph/op_def.h"
#include "ir/number.h"

namespace fluorite {
namespace {

using Elements = std::vector<Element>;

std::optional<Elements> evaluate(const Graph& graph, const Node& node, size_t output,
                                 int64_t size) {
  // Each value stands for its own buffer. Temporaries are not followed.
  const BufferId temporary = graph.values.size();
  const OpHooks hooks{.buffer_of = std::identity(),
                      .add_temporary = [&](const Stage&) { return temporary; }};
  const ElementSource source = [&](BufferId buffer, int64_t address) {
    return buffer == temporary ? std::nullopt : graph.values[buffer].element(address);
  };
  return interpret(lower_output(OpView(graph, node, hooks), output), size, source, graph.facts);
}

void set_contents(Value& value, const Elements& elements) {
  const auto is_formula = [](const Element& one) { return std::holds_alternative<Dim>(one); };
  if (std::ranges::any_of(elements, is_formula)) {
    std::ranges::transform(elements, std::back_inserter(value.formulas), as_formula);
    return;
  }
  std::vector<std::byte> bytes;
  for (const Element& element : elements) {
    append_number(bytes, value.type.element, std::get<Number>(element));
  }
  value.data = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

}  // namespace

void infer_contents(Graph& graph, const Node& node, size_t output) {
  Value& result = graph.values[node.outputs[output].value()];
  const std::optional<int64_t> size = result.type.static_size();
  if (!size || find_operator(node)->is_opaque) return;
  if (is_view(node, output)) {
    const Value& source = graph.values[node.inputs[0].value()];
    result.data = source.data;
    result.formulas = source.formulas;
  } else if (*size <= kMaxContents) {
    if (const auto elements = evaluate(graph, node, output, *size)) set_contents(result, *elements);
  }
}

}  // namespace fluorite
