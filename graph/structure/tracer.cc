#include "graph/structure/tracer.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "graph/body.h"
#include "graph/contents.h"
#include "graph/op_def.h"
#include "graph/rewrite/sameness.h"
#include "graph/shapes.h"
#include "graph/structure/composite.h"
#include "graph/structure/operators.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

// A Bind is for shapes and positions. Each element costs a symbol, and the host waits for it.
constexpr int64_t kMaxBoundElements = 32;

// The value that `id` is a copy of. Exporters expand a mask to its own shape.
ValueId original_of(const Graph& graph, ValueId id) {
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const std::string& op_type = node.origin.op_type;
    const bool may_copy = op_type == "Identity" || op_type == "Expand" || op_type == "Cast";
    if (!may_copy || node.outputs.front() != id) continue;
    const TensorType &from = graph.values[node.input(0)].type, &to = graph.values[id].type;
    if (from.element != to.element ||
        graph.facts.simplify(from.shape) != graph.facts.simplify(to.shape)) {
      break;
    }
    id = node.input(0);
  }
  return id;
}

// Rules could merge two equal nodes that count, but not the symbols that types already tell apart.
const Node* earlier_count(const Graph& graph, Node& node) {
  for (std::optional<ValueId>& id : node.inputs) {
    if (id) id = original_of(graph, *id);
  }
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& other) {
    return is_control(other) && same_computation(graph, node, other);
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

}  // namespace

std::vector<ValueId> flatten(const std::vector<Traced>& values) {
  std::vector<ValueId> tensors;
  for (const Traced& value : values) {
    if (const auto* sequence = std::get_if<Sequence>(&value)) {
      std::ranges::copy(sequence->tensors, std::back_inserter(tensors));
    } else {
      tensors.push_back(std::get<ValueId>(value));
    }
  }
  return tensors;
}

std::vector<Traced> unflatten(const std::vector<ValueId>& tensors, std::vector<Traced> like) {
  auto next = tensors.begin();
  for (Traced& value : like) {
    if (auto* sequence = std::get_if<Sequence>(&value)) {
      for (ValueId& tensor : sequence->tensors) tensor = *next++;
    } else {
      value = *next++;
    }
  }
  return like;
}

bool is_absent(const Traced& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  return sequence && sequence->is_absent;
}

bool same_form(const std::vector<Traced>& a, const std::vector<Traced>& b) {
  return std::ranges::equal(a, b, [](const Traced& x, const Traced& y) {
    return x.index() == y.index() && is_absent(x) == is_absent(y) &&
           flatten({x}).size() == flatten({y}).size();
  });
}

void simplify_values(Graph& graph, const Facts& facts, std::vector<ValueId> ids,
                     const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    for (const std::optional<ValueId>& id : node.outputs) {
      if (id) ids.push_back(*id);
    }
  }
  DimRewriter simplify = facts.simplifier();
  for (const ValueId id : ids) {
    for (Dim& extent : graph.values[id].type.shape) extent = simplify(extent);
    for (Dim& formula : graph.values[id].formulas) formula = simplify(formula);
  }
}

Tracer::Tracer(const OnnxGraph& model, Graph& graph, const std::vector<ValueId>& arguments)
    : model_(model),
      graph_(graph),
      meanings_(model.value_names.size()),
      steps_left_(2 * model.value_names.size() + kMaxAddedNodes) {
  for (size_t k = 0; k < arguments.size(); ++k) meanings_[model.inputs.at(k).value] = arguments[k];
  for (const auto& [id, tensor] : model.constants) {
    meanings_[id] = add_value({.name = model.value_names[id],
                               .type = {tensor.type, {tensor.shape.begin(), tensor.shape.end()}},
                               .data = tensor.data});
  }
}

TensorType Tracer::type(ValueId id) const {
  const TensorType& type = graph_.values[id].type;
  return {type.element, graph_.facts.simplify(type.shape)};
}

void Tracer::trace(const std::vector<Node>& sources) {
  for (const Node& source : sources) {
    if (steps_left_ == 0) {
      throw Unsupported(
          describe(source),
          {.cause = fmt::format("the loops and branches around it expand to more than {} nodes",
                                kMaxAddedNodes),
           .remedy = "nest them less deeply, and keep sequences out of loops"});
    }
    --steps_left_;
    if (const StructureDef* structure = find_structure(source)) {
      structure->trace(*this, source);
    } else if (source.origin.op_type == "Identity" && source.domain.empty() &&
               std::holds_alternative<Sequence>(input(source, 0))) {
      define(source, {input(source, 0)});
    } else {
      trace_operator(source);
    }
  }
}

void Tracer::trace_operator(const Node& source) {
  const OpDef* row = find_operator(source);
  const CompositeDef* composite = find_composite(source);
  // Import lets this pass in a branch, which might have been dead.
  if (!row && !composite) {
    throw Unsupported(describe(source),
                      {.cause = "the operator is not supported",
                       .remedy = "express it with the operators in docs/operators.md"});
  }
  Node node = source;
  for (size_t k = 0; k < node.inputs.size(); ++k) {
    if (node.inputs[k]) node.inputs[k] = tensor(source, k);
  }
  const size_t counts = row && row->counts ? row->counts(OpView(graph_, node, {})) : 0;
  if (const Node* twin = counts > 0 ? earlier_count(graph_, node) : nullptr) {
    record("common_subexpressions", source);
    std::vector<Traced> results;
    for (const std::optional<ValueId>& id : twin->outputs) results.emplace_back(id.value_or(0));
    return define(source, results);
  }
  for (size_t k = 0; k < node.outputs.size(); ++k) {
    if (!node.outputs[k]) continue;
    node.outputs[k] = add_value({.name = output_name(source, k)});
    meanings_[source.output(k)] = node.output(k);
  }
  for (size_t k = 0; k < counts; ++k) {
    const std::string suffix = counts == 1 ? ".count" : fmt::format(".{}", k);
    node.symbols.push_back({.symbol = add_extent_symbol(output_name(source, 0) + suffix)});
  }
  if (composite && composite->applies(OpView(graph_, node, {}))) {
    return trace_composite(*this, source, std::move(node));
  }
  add_node(std::move(node));
}

std::vector<Traced> Tracer::splice(const Body& source, const std::vector<Traced>& arguments) {
  for (size_t k = 0; k < arguments.size(); ++k) meanings_[source.inputs.at(k)] = arguments[k];
  trace(source.nodes);
  std::vector<Traced> results;
  for (const ValueId id : source.outputs) results.push_back(meaning(id));
  return results;
}

const Traced& Tracer::input(const Node& source, size_t k) const {
  if (k < source.inputs.size() && source.inputs[k]) return meaning(source.input(k));
  throw Error(describe(source), {.cause = fmt::format("its input {} is left out", k),
                                 .remedy = "name a value for it"});
}

const Traced& Tracer::present_input(const Node& source, size_t k) const {
  if (!is_absent(input(source, k))) return input(source, k);
  throw Error(describe(source), {.cause = fmt::format("its input '{}' is an empty optional",
                                                      model_.value_names[source.input(k)]),
                                 .remedy = "test it with OptionalHasElement first"});
}

ValueId Tracer::tensor(const Node& source, size_t k) const {
  if (const auto* id = std::get_if<ValueId>(&present_input(source, k))) return *id;
  throw Error(describe(source), {.cause = fmt::format("its input '{}' is a sequence",
                                                      model_.value_names[source.input(k)]),
                                 .remedy = "take a tensor from it with SequenceAt"});
}

const Sequence& Tracer::sequence(const Node& source, size_t k) const {
  if (const auto* found = std::get_if<Sequence>(&present_input(source, k))) return *found;
  throw Error(describe(source), {.cause = fmt::format("its input '{}' is not a sequence",
                                                      model_.value_names[source.input(k)]),
                                 .remedy = "make one with SequenceConstruct"});
}

void Tracer::define(const Node& source, const std::vector<Traced>& results) {
  for (size_t k = 0; k < source.outputs.size(); ++k) {
    if (!source.outputs[k]) continue;
    meanings_[source.output(k)] = results.at(k);
    // Outputs are known by their names, and Gradient tells two names for one tensor apart.
    const ValueId* tensor = std::get_if<ValueId>(&results[k]);
    if (!tensor || graph_.values[*tensor].name == output_name(source, k)) continue;
    const ValueId named = add_value({.name = output_name(source, k)});
    add_node({.origin = {source.origin.position, source.origin.name, "Identity"},
              .opset = graph_.opset,
              .inputs = {*tensor},
              .outputs = {named}});
    meanings_[source.output(k)] = named;
  }
}

std::string Tracer::output_name(const Node& source, size_t k) const {
  const bool is_named = k < source.outputs.size() && source.outputs[k];
  return is_named ? model_.value_names[source.output(k)] : source.origin.name;
}

ValueId Tracer::add_value(Value value) {
  graph_.values.push_back(std::move(value));
  return graph_.values.size() - 1;
}

ValueId Tracer::add_known(std::string name, TensorType type, const std::vector<Dim>& elements) {
  std::vector<Element> contents;
  for (const Dim& element : elements) {
    const std::optional<int64_t> number = element.constant();
    contents.push_back(number ? Element(Number(*number)) : Element(element));
  }
  Value value{.name = std::move(name), .type = std::move(type)};
  set_contents(value, contents);
  return add_value(std::move(value));
}

void Tracer::add_node(Node node) {
  while (true) {
    try {
      infer_node(graph_, node, [&](Guard guard) { graph_.require(std::move(guard)); });
      return graph_.nodes.push_back(std::move(node));
    } catch (const UnknownOperand& unknown) {
      const ValueId id = node.input(unknown.input);
      const TensorType given = type(id);
      const int64_t size = given.static_size().value_or(kMaxElements);
      const bool is_index_type = given.element == kInt32 || given.element == kInt64;
      if (!is_index_type || size > kMaxBoundElements) throw;
      node.inputs[unknown.input] = with_formulas(node, id, size);
    }
  }
}

Dim Tracer::add_symbol(std::string name) {
  Dim symbol = Dim::symbol(static_cast<int>(graph_.bindings.size()), std::move(name));
  graph_.bindings.push_back({.symbol = symbol, .source = Binding::Source::kStatement});
  return symbol;
}

Dim Tracer::add_extent_symbol(std::string name) {
  Dim symbol = add_symbol(std::move(name));
  graph_.facts.assume(at_most(0, symbol));
  return symbol;
}

ValueId Tracer::with_formulas(const Node& reader, ValueId id, int64_t size) {
  if (graph_.values[id].is_known()) return id;
  const auto earlier = std::ranges::find_if(graph_.nodes, [&](const Node& node) {
    return node.origin.op_type == kBind && node.input(0) == id;
  });
  if (earlier != graph_.nodes.end()) return earlier->output();

  Node bind{.origin = {reader.origin.position, reader.origin.name, kBind},
            .opset = graph_.opset,
            .inputs = {id}};
  Value bound{.name = graph_.values[id].name, .type = type(id)};

  for (int64_t k = 0; k < size; ++k) {
    const Dim symbol = add_symbol(size == 1 ? bound.name : fmt::format("{}[{}]", bound.name, k));
    bind.symbols.push_back({.symbol = symbol});
    bound.formulas.push_back(bound.type.element.is_bool() ? not_equal(symbol, 0) : symbol);
  }
  bind.outputs = {add_value(std::move(bound))};
  return graph_.nodes.emplace_back(std::move(bind)).output();
}

Body Tracer::open_body(const std::string& name, const Dim& condition) const {
  return {.name = name,
          .condition = condition,
          .facts = graph_.facts,
          .first_late_symbol = static_cast<int>(graph_.bindings.size())};
}

void Tracer::add_control(Node node) {
  capture_outer_values(graph_, node);
  for (const Body& body : node.bodies) {
    simplify_values(graph_, body.facts, body.inputs, {});
    simplify_values(graph_, body.facts, body.captures, body.nodes);
  }
  for (const std::optional<ValueId>& id : node.outputs) {
    const TensorType& type = graph_.values[id.value()].type;
    check_size(type, describe(node));
    // Memory may be set aside for it before the guards inside the bodies have been checked.
    for (const Dim& extent : type.shape) {
      graph_.require({.condition = at_most(0, extent),
                      .subject = describe(node),
                      .cause = {"a result would have the shape {}", {type.shape}},
                      .remedy = "pass inputs that are large enough for the nodes inside it"});
      graph_.facts.assume(at_most(0, extent));
    }
  }
  graph_.nodes.push_back(std::move(node));
}

void Tracer::record(std::string_view rule, const Node& source) {
  graph_.firings.push_back({rule, {source.origin}});
}

Tracer::Mark Tracer::mark() const {
  return {graph_.values.size(), graph_.bindings.size(), graph_.firings.size(), graph_.facts};
}

void Tracer::rewind(const Mark& mark) {
  graph_.facts = mark.facts;
  graph_.bindings.resize(mark.symbols);
  graph_.values.resize(mark.values);
  graph_.firings.resize(mark.firings);
}

}  // namespace fluorite
