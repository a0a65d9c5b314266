#include "graph/rewrite/formula_writer.h"

#include <algorithm>
#include <utility>

#include "graph/rewrite/emit.h"

namespace fluorite {
namespace {

constexpr int kOpsetOfSlicedShape = 15;

bool is_consecutive(const Integers& positions) {
  return std::ranges::adjacent_find(positions, [](int64_t a, int64_t b) { return b != a + 1; }) ==
         positions.end();
}

}  // namespace

bool FormulaWriter::has_source(ValueId id, bool is_shape) const {
  return std::ranges::any_of(sources_, [&](const Source& source) {
    return source.value == id && source.is_shape == is_shape;
  });
}

void FormulaWriter::offer_elements(ValueId id) {
  if (has_source(id, false)) return;
  const Value& value = graph_.value(id);
  if (value.type.element == kInt64 && value.type.rank() == 0 && value.formulas.size() == 1) {
    written_[true].emplace(value.formulas[0], id);
  }
  sources_.push_back({.value = id, .entries = value.formulas});
}

void FormulaWriter::offer_shape(ValueId id) {
  if (has_source(id, true)) return;
  sources_.push_back({.value = id, .is_shape = true, .entries = graph_.type(id).shape});
}

void FormulaWriter::offer_inputs_of(const Shape& formulas) {
  if (graph_.is_body()) return;
  const Graph& graph = graph_.graph();
  for (const Dim& formula : formulas) {
    for (const AtomPtr& atom : atoms_of(formula)) {
      if (atom->kind != Atom::Kind::kSymbol) continue;
      const Binding& binding = graph.bindings[atom->id];
      if (binding.source == Binding::Source::kExtent) {
        offer_shape(graph.inputs[binding.input].value);
      } else if (binding.source == Binding::Source::kElement) {
        offer_elements(graph.inputs[binding.input].value);
      }
    }
  }
}

void FormulaWriter::offer_operands(const Node& node) {
  for (const std::optional<ValueId>& id : node.inputs) {
    if (!id) continue;
    offer_shape(*id);
    if (!graph_.value(*id).formulas.empty()) offer_elements(*id);
  }
}

ValueId FormulaWriter::required_list(const Shape& formulas) {
  offer_inputs_of(formulas);
  if (const std::optional<ValueId> id = list(formulas)) return *id;
  throw Error(patch_.subject(), {.cause = "rewriting it needs the extents " + to_string(formulas) +
                                          ", which no value at hand states",
                                 .remedy = "fix those extents with --dim"});
}

std::optional<ValueId> FormulaWriter::scalar(const Dim& formula) try {
  wants_scalars_ = true;
  return element(formula);
} catch (const NoSource&) {
  return std::nullopt;
}

std::optional<ValueId> FormulaWriter::list(const Shape& formulas) try {
  wants_scalars_ = false;
  return pieces(formulas);
} catch (const NoSource&) {
  return std::nullopt;
}

// As few pieces as greed finds: constants, entries of one source, or one computed element.
ValueId FormulaWriter::pieces(std::span<const Dim> formulas) {
  std::vector<ValueId> parts;
  do {
    Integers constants;
    while (constants.size() < formulas.size() && formulas[constants.size()].constant()) {
      constants.push_back(*formulas[constants.size()].constant());
    }
    const Run run = longest_run(formulas);
    if (run.positions.size() > constants.size()) {
      parts.push_back(read(run));
    } else if (!constants.empty() || formulas.empty()) {
      parts.push_back(emit::integers(patch_, constants));
    } else {
      parts.push_back(element(formulas[0]));
    }
    const size_t taken = std::max({run.positions.size(), constants.size(), size_t{1}});
    formulas = formulas.subspan(std::min(taken, formulas.size()));
  } while (!formulas.empty());
  return parts.size() == 1 ? parts[0] : patch_.add("Concat", parts, {{"axis", int64_t{0}}});
}

FormulaWriter::Run FormulaWriter::longest_run(std::span<const Dim> formulas) {
  Run best;
  for (Source& source : sources_) {
    Run run{.source = &source};
    const Shape& entries = source.entries;
    auto found = entries.begin();
    for (const Dim& formula : formulas) {
      // Of equal entries, the next one keeps the run consecutive.
      if (found == entries.end() || *found != formula) found = std::ranges::find(entries, formula);
      if (found == entries.end()) break;
      run.positions.push_back(found++ - entries.begin());
    }
    if (run.positions.size() > best.positions.size()) best = std::move(run);
  }
  return best;
}

ValueId FormulaWriter::list_of(Source& source) {
  if (source.list) return *source.list;
  if (source.is_shape) return source.list.emplace(patch_.add("Shape", {source.value}));
  const TensorType& type = graph_.type(source.value);
  ValueId list = source.value;
  if (type.rank() != 1) list = patch_.add("Reshape", {list, emit::integers(patch_, {-1})});
  return source.list.emplace(type.element == kInt64 ? list : emit::cast(patch_, list, kInt64));
}

ValueId FormulaWriter::read(const Run& run) {
  Source& source = *run.source;
  const Integers& positions = run.positions;
  if (wants_scalars_) return patch_.add("Gather", {list_of(source), constant(positions[0])});
  if (is_consecutive(positions)) {
    if (positions.size() == source.entries.size()) return list_of(source);
    if (source.is_shape && patch_.opset() >= kOpsetOfSlicedShape) {
      return patch_.add("Shape", {source.value},
                        {{"start", positions.front()}, {"end", positions.back() + 1}});
    }
  }
  return patch_.add("Gather", {list_of(source), emit::integers(patch_, positions)});
}

ValueId FormulaWriter::constant(int64_t number) {
  return wants_scalars_ ? emit::integer(patch_, number) : emit::integers(patch_, {number});
}

ValueId FormulaWriter::element(const Dim& formula) {
  if (const std::optional<int64_t> number = formula.constant()) return constant(*number);
  DimMap<ValueId>& written = written_[wants_scalars_];
  if (const auto found = written.find(formula); found != written.end()) return found->second;
  const Run run = longest_run({&formula, 1});
  const ValueId id = run.source       ? read(run)
                     : formula.atom() ? atom(*formula.atom())
                                      : polynomial(formula);
  return written[formula] = id;
}

ValueId FormulaWriter::polynomial(const Dim& formula) {
  std::vector<Term> terms = formula.terms();
  if (terms.size() == 1) return monomial(terms[0]);
  std::ranges::stable_partition(terms, [](const Term& term) { return term.coefficient > 0; });
  ValueId sum = element(Dim(std::vector{terms[0]}));
  for (const Term& term : std::span(terms).subspan(1)) {
    const Dim addend(std::vector{term});
    sum = term.coefficient > 0 ? patch_.add("Add", {sum, element(addend)})
                               : patch_.add("Sub", {sum, element(-addend)});
  }
  return sum;
}

ValueId FormulaWriter::monomial(const Term& term) {
  Term rest = term;
  Dim last = std::exchange(rest.coefficient, 1);
  if (last == 1) {
    last = Dim(rest.factors.back());
    rest.factors.pop_back();
  }
  return patch_.add("Mul", {element(Dim(std::vector{rest})), element(last)});
}

ValueId FormulaWriter::is_zero(const Dim& formula) {
  return patch_.add("Equal", {element(formula), constant(0)});
}

// Div truncates, and may trap on zero, for which a Dim has no particular value.
ValueId FormulaWriter::quotient(const Dim& a, const Dim& b) {
  const Facts& facts = graph_.graph().facts;
  const ValueId divisor = element(facts.proves(not_equal(b, 0)) ? b : b + equal(b, 0));
  ValueId dividend = element(a);
  if (!facts.proves(both(at_most(0, a), at_most(0, b)))) {
    dividend = patch_.add("Sub", {dividend, patch_.add("Mod", {dividend, divisor})});
  }
  return patch_.add("Div", {dividend, divisor});
}

ValueId FormulaWriter::atom(const Atom& atom) {
  const std::vector<Dim>& args = atom.args;
  const auto as_integer = [&](ValueId flag) { return emit::cast(patch_, flag, kInt64); };
  switch (atom.kind) {
    case Atom::Kind::kFloorDiv:
      return quotient(args[0], args[1]);
    case Atom::Kind::kMin:
    case Atom::Kind::kMax: {
      std::vector<ValueId> operands;
      for (const Dim& arg : args) operands.push_back(element(arg));
      return patch_.add(atom.kind == Atom::Kind::kMin ? "Min" : "Max", operands);
    }
    case Atom::Kind::kSelect:
      return patch_.add("Where", {is_zero(args[0]), element(args[2]), element(args[1])});
    case Atom::Kind::kBroadcast: {
      ValueId extent = element(args[0]);
      for (const Dim& other : std::span(args).subspan(1)) {
        const ValueId is_one = patch_.add("Equal", {extent, constant(1)});
        extent = patch_.add("Where", {is_one, element(other), extent});
      }
      return extent;
    }
    case Atom::Kind::kIsZero:
      return as_integer(is_zero(args[0]));
    case Atom::Kind::kNonZero:
      return as_integer(patch_.add("Not", {is_zero(args[0])}));
    case Atom::Kind::kNonNegative:
      return as_integer(patch_.add("Greater", {element(args[0]), constant(-1)}));
    default:
      throw NoSource();
  }
}

}  // namespace fluorite
