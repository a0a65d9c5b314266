#include "graph/graph.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

// Whether its only symbol is one that a node of this scope reads back. It is then checked as soon
// as that has been done, and says nothing about any kernel that runs before.
bool is_about_one_read(const Graph& graph, const Dim& condition) {
  std::vector<AtomPtr> symbols = atoms_of(condition);
  std::erase_if(symbols, [](const AtomPtr& atom) { return atom->kind != Atom::Kind::kSymbol; });
  const auto reads_it = [&](const Node& node) {
    return node.bodies.empty() &&
           std::ranges::count(node.symbols, Dim(symbols.front()), &Assignment::symbol) > 0;
  };
  return symbols.size() == 1 && std::ranges::any_of(graph.nodes, reads_it);
}

}  // namespace

std::optional<int64_t> TensorType::static_size() const {
  const auto is_constant = [](const Dim& extent) { return extent.constant().has_value(); };
  return std::ranges::all_of(shape, is_constant) ? size().constant() : std::nullopt;
}

std::string to_string(const TensorType& type) {
  return to_string(type.element) + to_string(type.shape);
}

void check_size(const TensorType& type, const std::string& subject) {
  double size = 1;  // An integer might overflow.
  for (const Dim& extent : type.shape) {
    size *= std::max(static_cast<double>(extent.constant().value_or(1)), 1.0);
  }
  if (size <= kMaxElements) return;
  throw Error(subject, {.cause = to_string(type) + " has 2^31 elements or more",
                        .remedy = "work on smaller pieces"});
}

std::optional<Element> Value::element(size_t position) const {
  if (data) return read_number(*data, type.element, position);
  if (formulas.empty()) return std::nullopt;
  const Dim& formula = formulas.at(position);
  if (const auto constant = formula.constant()) return Number(*constant);
  return formula;
}

Tensor as_tensor(const Value& value) {
  Tensor tensor{.type = value.type.element, .data = value.data};
  for (const Dim& extent : value.type.shape) tensor.shape.push_back(extent.constant().value());
  return tensor;
}

bool has_symbol_from(const Dim& dim, int first) {
  return std::ranges::any_of(atoms_of(dim), [&](const AtomPtr& atom) {
    return atom->kind == Atom::Kind::kSymbol && atom->id >= first;
  });
}

void Graph::require(Guard guard) {
  guard.condition = facts.simplify(guard.condition);
  if (guard.condition == 1) return;
  if (guard.condition == 0) {
    throw Error(guard.subject, {.cause = to_string(guard.cause), .remedy = guard.remedy});
  }
  const Atom* atom = guard.condition.atom();
  if (!has_symbol_from(guard.condition, first_late_symbol) ||
      is_about_one_read(*this, guard.condition)) {
    facts.assume(guard.condition);
    guards.push_back(std::move(guard));
  } else if (atom && atom->kind == Atom::Kind::kMin) {
    // Each part must be checked as soon as its own symbols have values.
    for (const Dim& part : atom->args) require({part, guard.subject, guard.cause, guard.remedy});
  } else if (std::ranges::find(guards, guard.condition, &Guard::condition) == guards.end()) {
    guards.push_back(std::move(guard));
  }
}

}  // namespace fluorite
