#include "ir/facts.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fluorite {
namespace {

using Kind = Atom::Kind;

constexpr int64_t kInfinity = Interval{}.most;
// Each level of case analysis multiplies the work of a proof.
constexpr int kMaxProofDepth = 4;

int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, -kInfinity, kInfinity));
}

Interval add(const Interval& a, const Interval& b) {
  const bool no_least = a.least == -kInfinity || b.least == -kInfinity;
  const bool no_most = a.most == kInfinity || b.most == kInfinity;
  return {.least = no_least ? -kInfinity : saturate(static_cast<__int128>(a.least) + b.least),
          .most = no_most ? kInfinity : saturate(static_cast<__int128>(a.most) + b.most)};
}

Interval multiply(const Interval& a, const Interval& b) {
  const auto times = [](__int128 x, int64_t y) { return saturate(x * y); };
  const auto [least, most] = std::minmax({times(a.least, b.least), times(a.least, b.most),
                                          times(a.most, b.least), times(a.most, b.most)});
  return {.least = least, .most = most};
}

Interval divide(const Interval& a, const Interval& b) {
  if (b.least < 0) return {};
  if (b.least != b.most || b.least == 0) {
    return {.least = std::min<int64_t>(a.least, 0), .most = std::max<int64_t>(a.most, 0)};
  }
  const auto end = [&](int64_t value) {
    return std::abs(value) == kInfinity ? value : floor_div(value, b.least).constant().value_or(0);
  };
  return {.least = end(a.least), .most = end(a.most)};
}

Dim as_dim(const Term& term) { return Dim(std::vector{term}); }

int64_t constant_part(const Dim& dim) {
  return dim.terms().empty() ? 0 : as_dim(dim.terms().back()).constant().value_or(0);
}

// How often a constant divisor goes into each positive coefficient.
Dim whole_part(const Dim& dividend, const Dim& divisor) {
  Dim whole = 0;
  const int64_t by = divisor.constant().value_or(0);
  for (const Term& term : dividend.terms()) {
    if (by > 0 && term.coefficient >= by) whole += as_dim({term.coefficient / by, term.factors});
  }
  return whole;
}

bool contains(const Dim& dim, const Atom& atom) {
  return std::ranges::any_of(atoms_of(dim), [&](const AtomPtr& other) { return *other == atom; });
}

}  // namespace

Facts Facts::within(const Facts& outer) {
  Facts inner;
  inner.outer_ = &outer;
  inner.axis_extents_ = outer.axis_extents_;
  return inner;
}

template <typename T>
const T* Facts::find(DimMap<T> Facts::* table, const Dim& key) const {
  const auto found = (this->*table).find(key);
  if (found != (this->*table).end()) return &found->second;
  return outer_ ? outer_->find(table, key) : nullptr;
}

void Facts::assume(const Dim& condition) {
  const Dim open = simplify(condition);
  const Atom* atom = open.atom();
  if (!atom || atom->args.empty()) return;
  if (atom->kind == Kind::kMin) {
    for (const Dim& part : atom->args) assume(part);
    return;
  }
  if (atom->kind == Kind::kIsZero) assume_zero(atom->args[0]);
  if (atom->kind == Kind::kNonNegative) assume_non_negative(atom->args[0]);
  if (atom->kind == Kind::kNonZero && is_non_negative(atom->args[0])) {
    assume_not_empty(atom->args[0]);
  }
  replacements_.emplace(open, 1);
  if (const Dim opposite = negation(open); opposite.atom()) replacements_.emplace(opposite, 0);
}

void Facts::assume_zero(const Dim& value) {
  for (const Term& term : std::views::reverse(value.terms())) {
    if (term.factors.size() != 1 || std::abs(term.coefficient) != 1) continue;
    const Atom& atom = *term.factors[0];
    const Dim symbol(term.factors[0]);
    const Dim solution = symbol - term.coefficient * value;
    if (atom.kind != Kind::kSymbol || contains(solution, atom)) continue;
    const Interval bounds = range(symbol);
    replacements_.emplace(symbol, solution);
    if (bounds.least != -kInfinity) assume_non_negative(solution - bounds.least);
    return;
  }
  assume_non_negative(value);
  assume_non_negative(-value);
}

void Facts::assume_non_negative(const Dim& value) {
  if (value.constant() || is_non_negative(value)) return;
  const int64_t offset = constant_part(value);
  const Dim variable = value - offset;
  const Term& term = variable.terms().front();
  if (variable.terms().size() > 1 || term.factors.size() > 1) {
    lower_bounds_[variable] = -offset;
    return;
  }
  const Dim atom(term.factors[0]);
  const int64_t limit = floor_div(offset, std::abs(term.coefficient)).constant().value_or(0);
  Interval bounds = range(atom);
  if (term.coefficient > 0) {
    bounds.least = -limit;
  } else {
    bounds.most = limit;
  }
  ranges_[atom] = bounds;
}

void Facts::assume_axes(const Shape& extents) {
  axis_extents_ = extents;
  for (const Dim& extent : extents) assume_not_empty(extent);
}

void Facts::assume_not_empty(const Dim& size) {
  if (size.constant()) return;
  for (const AtomPtr& factor : size.terms().front().factors) {
    const Dim atom(factor);
    if (exact_quotient(size, atom) && is_non_negative(atom)) assume_non_negative(atom - 1);
  }
  assume_non_negative(size - 1);
}

DimRewriter Facts::simplifier() const {
  // Atoms are simplified after their arguments, by a rewriter that the outer one keeps alive.
  auto arguments = std::make_shared<std::optional<DimRewriter>>();
  arguments->emplace([this, self = arguments.get()](const AtomPtr& atom) -> Dim {
    DimRewriter& recurse = **self;
    if (const Dim* known = find(&Facts::replacements_, Dim(atom))) return recurse(*known);
    std::vector<Dim> args;
    for (const Dim& arg : atom->args) args.push_back(recurse(arg));
    if (args != atom->args) return recurse(with_args(atom, args));
    const Dim simpler = simplify_atom(atom);
    return simpler == Dim(atom) ? simpler : recurse(simpler);
  });
  return DimRewriter([arguments](const AtomPtr& atom) { return (**arguments)(Dim(atom)); });
}

Dim Facts::simplify(const Dim& dim) const { return dim.constant() ? dim : simplifier()(dim); }

Shape Facts::simplify(const Shape& shape) const {
  DimRewriter simplify_one = simplifier();
  Shape result;
  for (const Dim& extent : shape) result.push_back(simplify_one(extent));
  return result;
}

Dim Facts::simplify_atom(const AtomPtr& atom) const {
  const std::vector<Dim>& args = atom->args;
  switch (atom->kind) {
    case Kind::kFloorDiv: {
      const Dim quotient = whole_part(args[0], args[1]), rest = args[0] - quotient * args[1];
      if (is_non_negative(rest) && is_non_negative(args[1] - 1 - rest)) return quotient;
      if (quotient != 0 && is_non_negative(args[0]) && is_non_negative(args[1] - 1 - args[0]))
        return 0;
      break;
    }
    case Kind::kMin:
    case Kind::kMax:
      return simplify_extremum(atom);
    case Kind::kIsZero:
    case Kind::kNonZero: {
      const bool wants_zero = atom->kind == Kind::kIsZero;
      if (is_non_negative(args[0] - 1) || is_non_negative(-args[0] - 1)) return !wants_zero;
      if (is_non_negative(args[0]) && is_non_negative(-args[0])) return wants_zero;
      // A factor that is not zero has no say.
      for (const AtomPtr& factor : args[0].terms().front().factors) {
        const std::optional<Dim> rest = exact_quotient(args[0], Dim(factor));
        if (rest && is_non_negative(Dim(factor) - 1)) return with_args(atom, {*rest});
      }
      break;
    }
    case Kind::kNonNegative:
      if (is_non_negative(args[0])) return 1;
      if (is_non_negative(-args[0] - 1)) return 0;
      break;
    default:
      break;
  }
  const Interval bounds = range(Dim(atom));
  return bounds.least == bounds.most ? Dim(bounds.least) : Dim(atom);
}

Dim Facts::simplify_extremum(const AtomPtr& atom) const {
  std::vector<Dim> kept = atom->args;
  for (size_t i = kept.size(); i-- > 0;) {
    const bool beaten = std::ranges::any_of(kept, [&](const Dim& rival) {
      if (&rival == &kept[i]) return false;
      const Dim& low = atom->kind == Kind::kMin ? rival : kept[i];
      const Dim& high = atom->kind == Kind::kMin ? kept[i] : rival;
      return range(low).most < range(high).least || is_non_negative(high - low);
    });
    if (beaten) kept.erase(kept.begin() + static_cast<ptrdiff_t>(i));
  }
  return with_args(atom, kept);
}

Interval Facts::range(const Dim& dim) const {
  DimMap<Interval> done;
  return range(dim, done);
}

Interval Facts::range(const Dim& dim, DimMap<Interval>& done) const {
  Interval sum{.least = 0, .most = 0};
  for (const Term& term : dim.terms()) {
    Interval product{.least = saturate(term.coefficient), .most = saturate(term.coefficient)};
    for (const AtomPtr& factor : term.factors) {
      product = multiply(product, atom_range(factor, done));
    }
    sum = add(sum, product);
  }
  return sum;
}

Interval Facts::atom_range(const AtomPtr& atom, DimMap<Interval>& done) const {
  const Dim key(atom);
  if (const Interval* known = find(&Facts::ranges_, key)) return *known;
  if (const auto found = done.find(key); found != done.end()) return found->second;

  std::vector<Interval> args;
  for (const Dim& arg : atom->args) args.push_back(range(arg, done));
  const auto least = [&](size_t skip = 0) {
    return args | std::views::drop(skip) | std::views::transform(&Interval::least);
  };
  const auto most = [&](size_t skip = 0) {
    return args | std::views::drop(skip) | std::views::transform(&Interval::most);
  };
  const auto bounds = [&]() -> Interval {
    switch (atom->kind) {
      case Kind::kSymbol:
        return {};
      case Kind::kAxis:
        if (std::cmp_greater_equal(atom->id, axis_extents_.size())) return {.least = 0};
        return {.least = 0, .most = add(range(axis_extents_[atom->id], done), {-1, -1}).most};
      case Kind::kFloorDiv:
        return divide(args[0], args[1]);
      case Kind::kMin:
        return {std::ranges::min(least()), std::ranges::min(most())};
      case Kind::kMax:
        return {std::ranges::max(least()), std::ranges::max(most())};
      case Kind::kSelect:
        return {std::ranges::min(least(1)), std::ranges::max(most(1))};
      case Kind::kBroadcast:
        return {std::ranges::min(least()), std::ranges::max(most())};
      default:
        return {0, 1};
    }
  };
  return done.emplace(key, bounds()).first->second;
}

bool Facts::is_non_negative(const Dim& value, int depth) const {
  const Interval bounds = range(value);
  if (bounds.least >= 0) return true;
  if (bounds.most < 0) return false;
  const int64_t offset = constant_part(value);
  const int64_t* known = find(&Facts::lower_bounds_, value - offset);
  if (known && *known >= -offset) return true;

  // An affine function of an axis is least at one of the axis's ends.
  for (size_t axis = 0; value.has_axes() && axis < axis_extents_.size(); ++axis) {
    const std::optional<Dim> stride = stride_along(value, axis);
    if (!stride || *stride == 0) continue;
    const Dim at_first = value - *stride * Dim::axis(axis);
    if (is_non_negative(*stride, depth)) return is_non_negative(at_first, depth);
    if (is_non_negative(-*stride, depth)) {
      return is_non_negative(at_first + *stride * (axis_extents_[axis] - 1), depth);
    }
  }
  return has_non_negative_terms(value) ||
         (depth < kMaxProofDepth && is_non_negative_by_cases(value, depth + 1));
}

// Counts each atom from its least value, which proves H*W - W >= 0 from H >= 1 and W >= 0.
bool Facts::has_non_negative_terms(const Dim& value) const {
  bool bounded = true;
  DimRewriter shift([&](const AtomPtr& atom) {
    const int64_t least = std::min<int64_t>(range(Dim(atom)).least, 1 << 10);
    bounded &= least >= 0;
    return Dim(atom) + std::max<int64_t>(least, 0);
  });
  const Dim shifted = shift(value);
  return bounded &&
         std::ranges::all_of(shifted.terms(), [](const Term& t) { return t.coefficient > 0; });
}

// Opens the first atom that can be replaced by its arguments.
bool Facts::is_non_negative_by_cases(const Dim& value, int depth) const {
  for (const Term& term : value.terms()) {
    if (term.factors.size() != 1) continue;
    const Atom& atom = *term.factors[0];
    const Dim rest = value - as_dim(term);
    const auto holds_for = [&](const Dim& choice) {
      return is_non_negative(rest + term.coefficient * choice, depth);
    };
    if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
      const bool any_will_do = (atom.kind == Kind::kMax) == (term.coefficient > 0);
      return any_will_do ? std::ranges::any_of(atom.args, holds_for)
                         : std::ranges::all_of(atom.args, holds_for);
    }
    if (atom.kind == Kind::kSelect) return holds_for(atom.args[1]) && holds_for(atom.args[2]);
    if (atom.kind == Kind::kFloorDiv && atom.args[1].constant()) {
      const Dim& divisor = atom.args[1];
      const Dim worst = term.coefficient > 0 ? atom.args[0] - (divisor - 1) : atom.args[0];
      return is_non_negative(divisor * rest + term.coefficient * worst + (divisor - 1), depth);
    }
  }
  return false;
}

}  // namespace fluorite
