#include "ir/dim.h"

#include <algorithm>
#include <compare>
#include <numeric>
#include <stdexcept>

namespace fluorite {
namespace {

using Kind = Atom::Kind;
using Factors = std::vector<AtomPtr>;

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw std::overflow_error("a size passes 64 bits");
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw std::overflow_error("a size passes 64 bits");
  return product;
}

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// Hashes order atoms, and so decide the generated code: they must not vary between runs.
uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return (hash ^ (hash >> 29)) + 0x632be59bd9b4e019;
}

std::strong_ordering compare_atoms(const AtomPtr& a, const AtomPtr& b) {
  return std::tie(a->kind, a->id, a->hash) <=> std::tie(b->kind, b->id, b->hash);
}

bool atom_before(const AtomPtr& a, const AtomPtr& b) { return compare_atoms(a, b) < 0; }

bool same_factors(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b, [](const AtomPtr& x, const AtomPtr& y) { return *x == *y; });
}

// Graded lexicographic order, which polynomial division needs to terminate.
bool term_before(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, atom_before);
}

Dim make_atom(Kind kind, std::vector<Dim> args, int id = 0, std::string name = {}) {
  Atom atom{.kind = kind, .id = id, .name = std::move(name), .args = std::move(args)};
  atom.hash = mix(mix(0, static_cast<uint64_t>(kind)), id);
  atom.has_axes = kind == Kind::kAxis;
  for (const Dim& arg : atom.args) {
    atom.hash = mix(atom.hash, arg.hash());
    atom.has_axes |= arg.has_axes();
  }
  return Dim(std::make_shared<const Atom>(std::move(atom)));
}

// Min, max and broadcast take any number of arguments, in any order, with repeats.
std::vector<Dim> operand_set(Kind kind, const Dim& a, const Dim& b) {
  std::vector<Dim> operands;
  for (const Dim& side : {a, b}) {
    const Atom* nested = side.atom();
    for (const Dim& operand : nested && nested->kind == kind ? nested->args : Shape{side}) {
      if (std::ranges::find(operands, operand) == operands.end()) operands.push_back(operand);
    }
  }
  std::ranges::sort(operands, {}, &Dim::hash);
  return operands;
}

int64_t constant_term(const Dim& dim) {
  const auto& terms = dim.terms();
  return !terms.empty() && terms.back().factors.empty() ? terms.back().coefficient : 0;
}

Dim variable_part(const Dim& dim) {
  std::vector<Term> terms = dim.terms();
  if (constant_term(dim) != 0) terms.pop_back();
  return Dim(std::move(terms));
}

int64_t common_coefficient(const Dim& dim) {
  int64_t divisor = 0;
  for (const Term& term : dim.terms()) divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

// max(a, b) + 1 -> max(a + 1, b + 1), so that a chain of crops does not nest.
Dim push_offset_inside(Kind kind, const Dim& dim) {
  if (dim.terms().size() != 2 || constant_term(dim) == 0) return dim;
  const Dim inner = variable_part(dim);
  if (!inner.atom() || inner.atom()->kind != kind || is_condition(inner)) return dim;
  std::vector<Dim> args = inner.atom()->args;
  for (Dim& arg : args) arg += constant_term(dim);
  return make_atom(kind, std::move(args));
}

Dim extremum(Kind kind, const Dim& a, const Dim& b) {
  std::vector<Dim> kept;
  for (const Dim& operand :
       operand_set(kind, push_offset_inside(kind, a), push_offset_inside(kind, b))) {
    const auto rival = std::ranges::find(kept, variable_part(operand), variable_part);
    if (rival == kept.end()) {
      kept.push_back(operand);
    } else if ((constant_term(operand) < constant_term(*rival)) == (kind == Kind::kMin)) {
      *rival = operand;
    }
  }
  std::ranges::sort(kept, {}, &Dim::hash);
  return kept.size() == 1 ? kept.front() : make_atom(kind, std::move(kept));
}

struct Division {
  Dim quotient, remainder;
};

// Takes out of `a` every term that the leading term of `b` divides.
Division divide_polynomials(const Dim& a, const Dim& b) {
  const Term& lead = b.terms().front();
  const auto divisible = [&](const Term& term) {
    return (lead.coefficient == -1 || term.coefficient % lead.coefficient == 0) &&
           std::ranges::includes(term.factors, lead.factors, atom_before);
  };
  Division result{.quotient = 0, .remainder = a};
  while (true) {
    const auto term = std::ranges::find_if(result.remainder.terms(), divisible);
    if (term == result.remainder.terms().end()) return result;
    Term step{.coefficient = floor_quotient(term->coefficient, lead.coefficient)};
    std::ranges::set_difference(term->factors, lead.factors, std::back_inserter(step.factors),
                                atom_before);
    const Dim part(std::vector{step});
    result = {.quotient = result.quotient + part, .remainder = result.remainder - part * b};
  }
}

Dim floor_div_by_constant(const Dim& a, int64_t divisor) {
  const int64_t whole = floor_quotient(constant_term(a), divisor);
  const int64_t offset = constant_term(a) - whole * divisor;
  const auto [quotient, rest] = divide_polynomials(variable_part(a), divisor);
  if (rest == 0) return quotient + whole;

  const int64_t common = std::gcd(common_coefficient(rest), divisor);
  const Dim numerator = divide_polynomials(rest, common).quotient + offset / common;
  const Atom* inner = variable_part(numerator).atom();
  if (inner && inner->kind == Kind::kFloorDiv && inner->args[1].constant()) {
    const Dim& step = inner->args[1];
    const Dim flattened = inner->args[0] + step * constant_term(numerator);
    return quotient + whole + floor_div(flattened, step * (divisor / common));
  }
  return quotient + whole + make_atom(Kind::kFloorDiv, {numerator, divisor / common});
}

Dim compare_with_zero(Kind kind, const Dim& value) {
  const bool wants_zero = kind == Kind::kIsZero;
  if (const auto constant = value.constant()) return (*constant == 0) == wants_zero;
  if (is_condition(value)) return wants_zero ? negation(value) : value;
  const int64_t common = common_coefficient(variable_part(value));
  if (constant_term(value) % common != 0) return !wants_zero;
  const int64_t sign = value.terms().front().coefficient < 0 ? -1 : 1;
  return make_atom(kind, {divide_polynomials(value, sign * common).quotient});
}

Dim non_negative(const Dim& value) {
  if (const auto constant = value.constant()) return *constant >= 0;
  const int64_t common = common_coefficient(variable_part(value));
  return make_atom(Kind::kNonNegative, {floor_div(value, common)});
}

}  // namespace

// Most Dims are small constants, and every comparison with one would otherwise allocate.
Dim::Dim(int64_t constant) {
  constexpr int64_t kLeast = -16, kMost = 256;
  const auto make = [](int64_t number) { return Dim(std::vector{Term{.coefficient = number}}); };
  static const Shape small = [&] {
    Shape dims;
    for (int64_t number = kLeast; number <= kMost; ++number) dims.push_back(make(number));
    return dims;
  }();
  *this = constant >= kLeast && constant <= kMost ? small[constant - kLeast] : make(constant);
}

Dim::Dim(AtomPtr atom) : Dim(std::vector{Term{.coefficient = 1, .factors = {std::move(atom)}}}) {}

Dim::Dim(std::vector<Term> terms) {
  std::ranges::sort(terms, term_before);
  Sum sum;
  for (Term& term : terms) {
    if (!sum.terms.empty() && same_factors(sum.terms.back().factors, term.factors)) {
      sum.terms.back().coefficient = checked_add(sum.terms.back().coefficient, term.coefficient);
    } else {
      sum.terms.push_back(std::move(term));
    }
  }
  std::erase_if(sum.terms, [](const Term& term) { return term.coefficient == 0; });
  for (const Term& term : sum.terms) {
    sum.hash = mix(sum.hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      sum.hash = mix(sum.hash, factor->hash);
      sum.has_axes |= factor->has_axes;
    }
  }
  sum_ = std::make_shared<const Sum>(std::move(sum));
}

Dim Dim::symbol(int id, std::string name) {
  return make_atom(Kind::kSymbol, {}, id, std::move(name));
}

Dim Dim::axis(size_t id) { return make_atom(Kind::kAxis, {}, static_cast<int>(id)); }

std::optional<int64_t> Dim::constant() const {
  if (!terms().empty() && !terms().front().factors.empty()) return std::nullopt;
  return constant_term(*this);
}

const Atom* Dim::atom() const {
  if (terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

bool Dim::operator==(const Dim& other) const {
  if (sum_ == other.sum_) return true;
  return hash() == other.hash() &&
         std::ranges::equal(terms(), other.terms(), [](const Term& a, const Term& b) {
           return a.coefficient == b.coefficient && same_factors(a.factors, b.factors);
         });
}

bool Atom::operator==(const Atom& other) const {
  return this == &other ||
         (hash == other.hash && kind == other.kind && id == other.id && args == other.args);
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.terms().empty() || b.terms().empty()) return a.terms().empty() ? b : a;
  if (a.constant() && b.constant()) return checked_add(constant_term(a), constant_term(b));
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Dim(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a == b ? 0 : a + -b; }

Dim operator-(const Dim& a) { return a * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.constant() == 1 || b.constant() == 1) return a.constant() == 1 ? b : a;
  if (a.constant() && b.constant()) return checked_mul(constant_term(a), constant_term(b));
  std::vector<Term> terms;
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      Term& term = terms.emplace_back(checked_mul(x.coefficient, y.coefficient));
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), atom_before);
    }
  }
  return Dim(std::move(terms));
}

Dim product(std::span<const Dim> factors) {
  return std::accumulate(factors.begin(), factors.end(), Dim(1), std::multiplies<>());
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (const auto divisor = b.constant()) {
    if (const auto dividend = a.constant()) return floor_quotient(*dividend, *divisor);
    if (*divisor == 0) return 0;
    return *divisor < 0 ? floor_div(-a, -b) : floor_div_by_constant(a, *divisor);
  }
  const auto [quotient, remainder] = divide_polynomials(a, b);
  return remainder == 0 ? quotient : quotient + make_atom(Kind::kFloorDiv, {remainder, b});
}

Dim ceil_div(const Dim& a, const Dim& positive) { return floor_div(a + positive - 1, positive); }

Dim floor_mod(const Dim& a, const Dim& b) { return a - b * floor_div(a, b); }

std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  const auto [quotient, remainder] = divide_polynomials(a, b);
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

Dim min(const Dim& a, const Dim& b) { return extremum(Kind::kMin, a, b); }

Dim max(const Dim& a, const Dim& b) { return extremum(Kind::kMax, a, b); }

Dim clamp(const Dim& value, const Dim& least, const Dim& most) {
  return min(max(value, least), most);
}

Dim select(const Dim& condition, const Dim& then, const Dim& otherwise) {
  if (const auto known = condition.constant()) return *known != 0 ? then : otherwise;
  // Where the two are equal it does not matter which is taken.
  if (then == otherwise || condition == equal(then, otherwise)) return otherwise;
  return make_atom(Kind::kSelect, {condition, then, otherwise});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == 1 || a == b) return b;
  if (b == 1 || a.constant()) return a;
  if (b.constant()) return b;
  return make_atom(Kind::kBroadcast, operand_set(Kind::kBroadcast, a, b));
}

Dim equal(const Dim& a, const Dim& b) { return compare_with_zero(Kind::kIsZero, a - b); }

Dim not_equal(const Dim& a, const Dim& b) { return compare_with_zero(Kind::kNonZero, a - b); }

Dim at_most(const Dim& a, const Dim& b) { return non_negative(b - a); }

Dim less(const Dim& a, const Dim& b) { return non_negative(b - a - 1); }

Dim in_range(const Dim& index, const Dim& extent) {
  return both(at_most(0, index), less(index, extent));
}

Dim both(const Dim& a, const Dim& b) {
  if (a.constant()) return select(a, b, 0);
  return b.constant() ? select(b, a, 0) : min(a, b);
}

Dim either(const Dim& a, const Dim& b) {
  if (a.constant()) return select(a, 1, b);
  return b.constant() ? select(b, 1, a) : max(a, b);
}

bool is_condition(const Dim& dim) {
  const Atom* atom = dim.atom();
  if (!atom) return false;
  if (atom->kind == Kind::kMin || atom->kind == Kind::kMax) {
    return std::ranges::all_of(atom->args, is_condition);
  }
  return atom->kind == Kind::kIsZero || atom->kind == Kind::kNonZero ||
         atom->kind == Kind::kNonNegative;
}

Dim negation(const Dim& condition) {
  if (!is_condition(condition)) return equal(condition, 0);
  const Atom& atom = *condition.atom();
  if (atom.kind == Kind::kIsZero) return not_equal(atom.args[0], 0);
  if (atom.kind == Kind::kNonZero) return equal(atom.args[0], 0);
  if (atom.kind == Kind::kNonNegative) return less(atom.args[0], 0);
  const auto dual = atom.kind == Kind::kMin ? either : both;
  Dim result = negation(atom.args[0]);
  for (const Dim& arg : std::span(atom.args).subspan(1)) result = dual(result, negation(arg));
  return result;
}

Dim with_args(const AtomPtr& atom, const std::vector<Dim>& args) {
  if (args == atom->args) return Dim(atom);
  const auto fold = [&](Dim (*combine)(const Dim&, const Dim&)) {
    return std::accumulate(args.begin() + 1, args.end(), args[0], combine);
  };
  const bool is_logic = is_condition(Dim(atom));
  switch (atom->kind) {
    case Kind::kSymbol:
    case Kind::kAxis:
      break;
    case Kind::kFloorDiv:
      return floor_div(args[0], args[1]);
    case Kind::kMin:
      return fold(is_logic ? both : min);
    case Kind::kMax:
      return fold(is_logic ? either : max);
    case Kind::kSelect:
      return select(args[0], args[1], args[2]);
    case Kind::kBroadcast:
      return fold(broadcast);
    case Kind::kIsZero:
    case Kind::kNonZero:
      return compare_with_zero(atom->kind, args[0]);
    case Kind::kNonNegative:
      return non_negative(args[0]);
  }
  return Dim(atom);
}

}  // namespace fluorite
