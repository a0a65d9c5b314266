// The parts of dim.h that walk an expression.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/dim.h"
#include "ir/error.h"

namespace fluorite {
namespace {

using Kind = Atom::Kind;

void collect_atoms(const Dim& dim, std::unordered_set<Dim, DimHash>& seen,
                   std::vector<AtomPtr>& atoms) {
  for (const Term& term : dim.terms()) {
    for (const AtomPtr& factor : term.factors) {
      if (!seen.emplace(factor).second) continue;
      for (const Dim& arg : factor->args) collect_atoms(arg, seen, atoms);
      atoms.push_back(factor);
    }
  }
}

std::string grouped(const Dim& dim) {
  const bool plain = dim.atom() != nullptr || dim.constant().has_value();
  return plain ? to_string(dim) : fmt::format("({})", to_string(dim));
}

// Moves the negative terms to the right: "H >= 3", not "H - 3 >= 0".
std::string comparison(const Dim& difference, std::string_view relation) {
  std::vector<Term> positive = difference.terms();
  std::erase_if(positive, [](const Term& term) { return term.coefficient < 0; });
  const Dim left(std::move(positive));
  return fmt::format("({} {} {})", to_string(left), relation, to_string(left - difference));
}

std::string call(std::string_view function, const std::vector<Dim>& args) {
  std::vector<std::string> texts;
  for (const Dim& arg : args) texts.push_back(to_string(arg));
  return fmt::format("{}({})", function, fmt::join(texts, ", "));
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case Kind::kSymbol:
      return atom.name;
    case Kind::kAxis:
      return fmt::format("i{}", atom.id);
    case Kind::kFloorDiv:
      return fmt::format("floor({}/{})", grouped(atom.args[0]), grouped(atom.args[1]));
    case Kind::kMin:
      return call("min", atom.args);
    case Kind::kMax:
      return call("max", atom.args);
    case Kind::kSelect:
      return call("select", atom.args);
    case Kind::kBroadcast:
      return call("broadcast", atom.args);
    case Kind::kIsZero:
      return comparison(atom.args[0], "==");
    case Kind::kNonZero:
      return comparison(atom.args[0], "!=");
    case Kind::kNonNegative:
      return comparison(atom.args[0], ">=");
  }
  return {};
}

}  // namespace

Dim DimRewriter::operator()(const Dim& dim) {
  if (dim.constant()) return dim;
  if (dim.atom()) return rewrite(dim);
  std::vector<Term> terms;
  for (const Term& term : dim.terms()) {
    Dim rewritten = term.coefficient;
    for (const AtomPtr& factor : term.factors) rewritten *= rewrite(Dim(factor));
    terms.insert(terms.end(), rewritten.terms().begin(), rewritten.terms().end());
  }
  return Dim(std::move(terms));
}

Dim DimRewriter::rewrite(const Dim& key) {
  if (const auto found = done_.find(key); found != done_.end()) return found->second;
  const AtomPtr& atom = key.terms().front().factors.front();
  std::optional<Dim> result = rule_(atom);
  if (!result) {
    std::vector<Dim> args;
    for (const Dim& arg : atom->args) args.push_back((*this)(arg));
    result = with_args(atom, args);
  }
  return done_.emplace(key, *result).first->second;
}

DimRewriter axis_substitution(Index values) {
  return DimRewriter([values = std::move(values)](const AtomPtr& atom) -> std::optional<Dim> {
    if (!atom->has_axes) return Dim(atom);
    if (atom->kind == Kind::kAxis) return values.at(atom->id);
    return std::nullopt;
  });
}

std::vector<AtomPtr> atoms_of(const Dim& dim) {
  std::unordered_set<Dim, DimHash> seen;
  std::vector<AtomPtr> atoms;
  collect_atoms(dim, seen, atoms);
  return atoms;
}

Index axes(size_t count) {
  Index result;
  for (size_t id = 0; id < count; ++id) result.push_back(Dim::axis(id));
  return result;
}

std::optional<Dim> stride_along(const Dim& dim, size_t axis) {
  const auto is_axis = [&](const AtomPtr& atom) {
    return atom->kind == Kind::kAxis && static_cast<size_t>(atom->id) == axis;
  };
  const auto hides_axis = [&](const AtomPtr& atom) {
    return atom->has_axes && !atom->args.empty() &&
           std::ranges::any_of(atoms_of(Dim(atom)), is_axis);
  };
  std::vector<Term> stride;
  for (Term term : dim.terms()) {
    const size_t power = std::erase_if(term.factors, is_axis);
    if (power > 1 || std::ranges::any_of(term.factors, hides_axis)) return std::nullopt;
    if (power == 1) stride.push_back(std::move(term));
  }
  return Dim(std::move(stride));
}

int64_t evaluate(const Dim& dim, const std::function<int64_t(const Atom&)>& value_of) {
  DimRewriter substitute([&](const AtomPtr& atom) -> std::optional<Dim> {
    if (atom->args.empty()) return value_of(*atom);
    return std::nullopt;
  });
  const std::optional<int64_t> value = substitute(dim).constant();
  ensure(value.has_value(), "a Dim of constants is a constant");
  return value.value_or(0);
}

std::string to_string(const Dim& dim) {
  std::string text;
  for (const Term& term : dim.terms()) {
    const bool negative = term.coefficient < 0;
    const auto bits = static_cast<uint64_t>(term.coefficient);
    const uint64_t magnitude = negative ? 0 - bits : bits;
    std::vector<std::string> factors;
    if (magnitude != 1 || term.factors.empty()) factors.push_back(std::to_string(magnitude));
    for (const AtomPtr& factor : term.factors) factors.push_back(atom_text(*factor));
    if (!text.empty()) {
      text += negative ? " - " : " + ";
    } else if (negative) {
      text += "-";
    }
    text += fmt::format("{}", fmt::join(factors, "*"));
  }
  return text.empty() ? "0" : text;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  for (const Dim& extent : shape) extents.push_back(to_string(extent));
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

}  // namespace fluorite
