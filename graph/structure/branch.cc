// If.

#include <fmt/format.h>

#include <array>

#include "graph/body.h"
#include "graph/contents.h"
#include "graph/structure/control.h"
#include "graph/structure/operators.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

constexpr size_t kThen = 0, kElse = 1;

class IfTracer {
 public:
  IfTracer(Tracer& tracer, const Node& source)
      : tracer_(tracer),
        graph_(tracer.graph()),
        source_(source),
        condition_(read_decider(tracer, source, tracer.input(source, 0), kBool, "condition")),
        first_own_symbol_(static_cast<int>(graph_.bindings.size())),
        node_{.origin = source.origin, .opset = source.opset, .inputs = {condition_.value}} {}

  std::vector<Traced> trace() && {
    if (const auto constant = condition_.formula.constant()) {
      tracer_.record("constant_if", source_);
      return tracer_.splice(source_.bodies[*constant != 0 ? kThen : kElse]);
    }
    const Tracer::Mark start = tracer_.mark();
    for (const size_t side : {kThen, kElse}) {
      try {
        trace_branch(side);
      } catch (const Unsupported&) {
        throw;
      } catch (const Error& fault) {
        tracer_.rewind(start);
        forbid_body(tracer_, source_, source_.bodies[side].name, is_taken(side), fault);
        return tracer_.splice(source_.bodies[kElse - side]);
      }
    }
    return join_branches();
  }

 private:
  Dim is_taken(size_t side) const {
    return side == kThen ? condition_.formula : negation(condition_.formula);
  }

  bool is_outer(const Dim& dim) const { return !has_symbol_from(dim, first_own_symbol_); }

  void trace_branch(size_t side) {
    Body& body =
        node_.bodies.emplace_back(tracer_.open_body(source_.bodies[side].name, is_taken(side)));
    const BodyScope scope(graph_, body);
    graph_.facts.assume(is_taken(side));
    results_.at(side) = tracer_.splice(source_.bodies[side]);
    graph_.outputs = flatten(results_.at(side));
  }

  std::vector<Traced> join_branches() {
    if (!same_form(results_[kThen], results_[kElse])) {
      throw Unsupported(
          describe(source_),
          {.cause =
               "its branches do not give sequences of the same length, or optionals that are alike",
           .remedy = "make the condition a constant, or give a tensor from each branch"});
    }
    for (Body& body : node_.bodies) hoist_guards(graph_, body, body.condition, first_own_symbol_);

    std::vector<ValueId> outputs;
    for (const std::string& name : tensor_names(tracer_, source_, results_[kThen])) {
      outputs.push_back(tracer_.add_value(join_results(outputs.size(), name)));
    }
    node_.outputs = {outputs.begin(), outputs.end()};
    tracer_.add_control(std::move(node_));
    return unflatten(outputs, results_[kThen]);
  }

  // As the branch sees it at its end.
  Value result(size_t side, size_t k) const {
    const Body& body = node_.bodies[side];
    Value value = graph_.values[body.outputs[k]];
    value.type.shape = body.facts.simplify(value.type.shape);
    return value;
  }

  Value join_results(size_t k, const std::string& name) {
    const Value a = result(kThen, k), b = result(kElse, k);
    check_alike(source_, name, a.type, "in 'then_branch'", b.type, "in 'else_branch'");
    Value joined{.name = name, .type = {a.type.element}, .formulas = join_formulas(a, b)};
    for (size_t axis = 0; axis < a.type.rank(); ++axis) {
      const Dim &then = a.type.shape[axis], &otherwise = b.type.shape[axis];
      const std::optional<Dim> extent = join(then, otherwise);
      joined.type.shape.push_back(
          extent ? *extent : assign(fmt::format("{}.{}", name, axis), then, otherwise));
    }
    return joined;
  }

  // One formula for both, unless that would need a symbol which a branch binds.
  std::optional<Dim> join(const Dim& then, const Dim& otherwise) const {
    const Dim are_equal = equal(then, otherwise);
    if (is_outer(otherwise) && node_.bodies[kThen].facts.proves(are_equal)) return otherwise;
    if (is_outer(then) && node_.bodies[kElse].facts.proves(are_equal)) return then;
    if (!is_outer(then) || !is_outer(otherwise)) return std::nullopt;
    return select(condition_.formula, then, otherwise);
  }

  Dim assign(std::string name, const Dim& then, const Dim& otherwise) {
    Dim symbol = tracer_.add_extent_symbol(std::move(name));
    node_.symbols.push_back({.symbol = symbol});
    node_.bodies[kThen].updates.push_back({symbol, then});
    node_.bodies[kElse].updates.push_back({symbol, otherwise});
    return symbol;
  }

  // So shape arithmetic passes through an If.
  std::vector<Dim> join_formulas(const Value& a, const Value& b) const try {
    const DType type = a.type.element;
    const int64_t size = a.type.static_size().value_or(kMaxElements);
    const bool has_formulas = type == kBool || type == kInt32 || type == kInt64;
    if (!has_formulas || size > kMaxContents || a.type != b.type) return {};
    if (!a.is_known() || !b.is_known()) return {};

    std::vector<Dim> formulas;
    for (int64_t position = 0; position < size; ++position) {
      const std::optional<Dim> formula =
          join(as_formula(a.element(position).value()), as_formula(b.element(position).value()));
      if (!formula) return {};
      formulas.push_back(type.is_bool() ? not_equal(*formula, 0) : *formula);
    }
    return formulas;
  } catch (const std::overflow_error&) {
    return {};  // They are data, then.
  }

  Tracer& tracer_;
  Graph& graph_;
  const Node& source_;
  Decider condition_;
  int first_own_symbol_;
  Node node_;
  std::array<std::vector<Traced>, 2> results_;
};

}  // namespace

void trace_if(Tracer& tracer, const Node& source) {
  tracer.define(source, IfTracer(tracer, source).trace());
}

}  // namespace fluorite
