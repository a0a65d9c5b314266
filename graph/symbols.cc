#include "graph/symbols.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "graph/contents.h"
#include "graph/op_def.h"
#include "graph/structure/composite.h"

namespace fluorite {
namespace {

// An extent is known by its symbol's name or, failing that, by its axis's.
struct ExtentNames {
  std::string axis, symbol;
};

ExtentNames names_of(const Graph& graph, const DeclaredInput& input, size_t axis) {
  const std::string axis_name = fmt::format("{}.{}", graph.values[input.value].name, axis);
  const auto* declared = std::get_if<std::string>(&input.shape[axis]);
  return {.axis = axis_name, .symbol = declared && !declared->empty() ? *declared : axis_name};
}

// Keyed by ExtentNames::symbol.
using Ranges = std::map<std::string, DimRange>;

Ranges resolve_ranges(const Graph& graph, const std::vector<DeclaredInput>& inputs,
                      const std::vector<DimRange>& ranges) {
  std::map<std::string, std::string> symbol_of;
  std::set<std::string> varying;
  for (const DeclaredInput& input : inputs) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      const ExtentNames names = names_of(graph, input, axis);
      symbol_of[names.axis] = symbol_of[names.symbol] = names.symbol;
      if (std::holds_alternative<std::string>(input.shape[axis])) varying.insert(names.symbol);
    }
  }

  Ranges resolved;
  for (const DimRange& range : ranges) {
    const std::string subject = fmt::format("dimension '{}'", range.name);
    if (!symbol_of.contains(range.name)) {
      throw Error(
          subject,
          {.cause = "no input has a symbol or an axis of that name",
           .remedy = varying.empty() ? "leave it out: every extent of this model is fixed"
                                     : fmt::format("use one of {}", fmt::join(varying, ", "))});
    }
    if (!std::ranges::is_sorted(
            Integers{0, range.least, range.typical, range.most, kMaxElements})) {
      throw Error(
          subject,
          {.cause = fmt::format("its range is {}:{}:{}", range.least, range.typical, range.most),
           .remedy = fmt::format("keep 0 <= least <= typical <= most <= {}", kMaxElements)});
    }
    const auto [earlier, is_new] = resolved.emplace(symbol_of[range.name], range);
    const DimRange& first = earlier->second;
    if (std::tie(first.least, first.typical, first.most) !=
        std::tie(range.least, range.typical, range.most)) {
      throw Error(subject, {.cause = fmt::format("'{}' gave it another range", first.name),
                            .remedy = "give each extent one range"});
    }
  }
  return resolved;
}

// Works out, by ValueId, how large the value may be for its elements to be worth symbols.
class Demand {
 public:
  explicit Demand(const OnnxGraph& model) : sizes_(model.value_names.size()) { visit(model.nodes); }

  int64_t of(const std::optional<ValueId>& id) const { return id ? sizes_[*id] : 0; }

 private:
  void raise(const std::optional<ValueId>& id, int64_t size) {
    if (id) sizes_[*id] = std::max(sizes_[*id], size);
  }

  void visit(const std::vector<Node>& nodes) {
    for (const Node& node : std::views::reverse(nodes)) {
      if (node.origin.op_type == "If" || node.origin.op_type == "Loop") {
        visit_control(node);
      } else {
        visit_operator(node);
      }
      for (const Body& body : node.bodies) visit(body.nodes);
    }
  }

  void visit_operator(const Node& node) {
    int64_t of_results = 0;
    for (const std::optional<ValueId>& id : node.outputs) of_results = std::max(of_results, of(id));
    OpDef def;
    if (const CompositeDef* row = find_composite(node)) def.shape_operands = row->shape_operands;
    if (const OpDef* row = find_operator(node)) def = *row;
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const auto is_in = [&](const Operands& set) { return input < set.size() && set[input]; };
      if (is_in(def.shape_operands)) raise(node.inputs[input], kMaxContents);
      if (!is_in(def.type_operands)) raise(node.inputs[input], of_results);
    }
  }

  // Conditions and trip counts. One that comes from a whole tensor is better read back than made a
  // formula of every element.
  void visit_control(const Node& node) {
    if (node.bodies.empty()) return;
    raise(node.inputs[0], 1);
    if (node.origin.op_type == "Loop") {
      raise(node.inputs[1], 1);
      return raise(node.bodies.front().outputs[0], 1);
    }
    for (const Body& body : node.bodies) {
      for (size_t k = 0; k < body.outputs.size(); ++k) raise(body.outputs[k], of(node.outputs[k]));
    }
  }

  std::vector<int64_t> sizes_;
};

class InputDeclarer {
 public:
  InputDeclarer(Graph& graph, const OnnxGraph& model, Ranges ranges)
      : graph_(graph), ranges_(std::move(ranges)), demand_(model) {}

  void declare(const DeclaredInput& input) {
    Value& value = graph_.values[input.value];
    subject_ = fmt::format("input '{}'", value.name);
    value.type.element = input.type;
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      value.type.shape.push_back(declare_extent(input, axis));
    }
    check_size(value.type, subject_);
    if (input.default_value) check_default(value.type, *input.default_value);
    bind_elements(value, demand_.of(input.value));
    graph_.inputs.push_back({input.value, value.type.shape, input.default_value});
  }

 private:
  Dim bind(std::string name, Binding::Source source, size_t position) {
    Dim symbol = Dim::symbol(static_cast<int>(graph_.bindings.size()), std::move(name));
    graph_.bindings.push_back({symbol, source, graph_.inputs.size(), position});
    return symbol;
  }

  Dim declare_extent(const DeclaredInput& input, size_t axis) {
    const std::string name = names_of(graph_, input, axis).symbol;
    const auto entry = ranges_.find(name);
    const DimRange* range = entry == ranges_.end() ? nullptr : &entry->second;
    if (const auto* fixed = std::get_if<int64_t>(&input.shape[axis])) {
      if (range) require_within(*fixed, *range);
      return *fixed;
    }
    if (range && range->least == range->most) return range->least;
    if (const auto known = symbols_.find(name); known != symbols_.end()) return known->second;

    const Dim symbol = bind(name, Binding::Source::kExtent, axis);
    graph_.facts.assume(in_range(symbol, kMaxElements + 1));
    if (range) {
      graph_.bindings.back().typical = range->typical;
      require_within(symbol, *range);
    }
    return symbols_[name] = symbol;
  }

  void require_within(const Dim& extent, const DimRange& range) {
    graph_.require({.condition = both(at_most(range.least, extent), at_most(extent, range.most)),
                    .subject = subject_,
                    .cause = {"{} is {}, outside the range {} to {} given at compile time",
                              {range.name, extent, range.least, range.most}},
                    .remedy = "keep to that range, or compile with a wider one"});
  }

  void check_default(const TensorType& type, const Tensor& initializer) const {
    const auto admits = [](const Dim& extent, int64_t n) {
      return extent.constant().value_or(n) == n;
    };
    if (initializer.type == type.element &&
        std::ranges::equal(type.shape, initializer.shape, admits)) {
      return;
    }
    throw Error(subject_,
                {.cause = fmt::format("it is {}, but its initializer is {}{}", to_string(type),
                                      to_string(initializer.type), initializer.shape),
                 .remedy = "make them agree, or remove one of them"});
  }

  void bind_elements(Value& value, int64_t most) {
    const std::optional<int64_t> size = value.type.static_size();
    const DType type = value.type.element;
    if ((type != kInt32 && type != kInt64 && type != kBool) || !size || *size > most) return;
    for (int64_t position = 0; position < *size; ++position) {
      const std::string name = fmt::format("{}[{}]", value.name, position);
      const Dim symbol = bind(name, Binding::Source::kElement, position);
      value.formulas.push_back(type.is_bool() ? not_equal(symbol, 0) : symbol);
    }
  }

  Graph& graph_;
  Ranges ranges_;
  Demand demand_;
  std::map<std::string, Dim> symbols_;
  std::string subject_;  // The input being declared.
};

}  // namespace

void declare_inputs(Graph& graph, const OnnxGraph& model, const std::vector<DimRange>& ranges) {
  for (const DeclaredInput& input : model.inputs) {
    graph.values.push_back({.name = model.value_names[input.value]});
  }
  InputDeclarer declarer(graph, model, resolve_ranges(graph, model.inputs, ranges));
  for (const DeclaredInput& input : model.inputs) declarer.declare(input);
}

}  // namespace fluorite
