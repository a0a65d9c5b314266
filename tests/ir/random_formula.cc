#include "random_formula.h"

#include <algorithm>
#include <cmath>

namespace fluorite {
namespace {

using Result = std::optional<int64_t>;

struct Operation {
  Dim (*symbolic)(const Dim&, const Dim&);
  Result (*plain)(int64_t, int64_t);
};

Result floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return std::nullopt;
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

Result floor_remainder(int64_t a, int64_t b) { return b == 0 ? Result() : (a % b + b) % b; }

template <typename Function>
Result plainly(int64_t a, int64_t b) {
  return Function()(a, b);
}

constexpr Operation kArithmetic[] = {
    {operator+, plainly<std::plus<>>},
    {operator-, plainly<std::minus<>>},
    {operator*, plainly<std::multiplies<>>},
    {floor_div, floor_quotient},
    {floor_mod, floor_remainder},
    {min, [](int64_t a, int64_t b) -> Result { return std::min(a, b); }},
    {max, [](int64_t a, int64_t b) -> Result { return std::max(a, b); }},
};

constexpr Operation kComparisons[] = {
    {equal, plainly<std::equal_to<>>},
    {not_equal, plainly<std::not_equal_to<>>},
    {less, plainly<std::less<>>},
    {at_most, plainly<std::less_equal<>>},
};

constexpr Operation kConnectives[] = {
    {both, plainly<std::logical_and<>>},
    {either, plainly<std::logical_or<>>},
};

Formula combine(const Operation& operation, const Formula& a, const Formula& b) {
  return {operation.symbolic(a.dim, b.dim), [=](const Point& point) {
            const Result x = a.plain(point);
            const Result y = b.plain(point);
            return x && y ? operation.plain(*x, *y) : std::nullopt;
          }};
}

}  // namespace

Formula FormulaMaker::leaf() {
  if (below(3) == 0) {
    const int64_t constant = below(10) - 3;
    return {constant, [=](const Point&) { return constant; }};
  }
  const std::array variables = {Dim::symbol(0, "a"), Dim::symbol(1, "b"), Dim::axis(0)};
  const int64_t which = below(leaves_ == Leaves::kSymbols ? 2 : 3);
  return {variables.at(which), [=](const Point& point) { return point.at(which); }};
}

Formula FormulaMaker::number(int depth) {
  if (depth == 0 || below(5) == 0) return leaf();
  const Formula a = number(depth - 1);
  const Formula b = number(depth - 1);
  if (below(8) != 0) return combine(kArithmetic[below(std::ssize(kArithmetic))], a, b);
  const Formula test = condition(depth - 1);
  return {select(test.dim, a.dim, b.dim), [=](const Point& point) {
            const Result holds = test.plain(point);
            return holds ? (*holds != 0 ? a : b).plain(point) : std::nullopt;
          }};
}

Formula FormulaMaker::condition(int depth) {
  if (depth == 0 || below(3) != 0) {
    const Formula a = number(depth);
    const Formula b = number(std::max(depth - 1, 0));
    return combine(kComparisons[below(std::ssize(kComparisons))], a, b);
  }
  const Formula a = condition(depth - 1);
  const Formula b = condition(depth - 1);
  Formula joined = combine(kConnectives[below(std::ssize(kConnectives))], a, b);
  if (below(2) == 0) return joined;
  return {negation(joined.dim), [=](const Point& point) {
            const Result holds = joined.plain(point);
            return holds ? Result(1 - *holds) : std::nullopt;
          }};
}

std::vector<Point> grid(int64_t least, int64_t most, int64_t axis_extent) {
  std::vector<Point> points;
  for (int64_t a = least; a <= most; ++a) {
    for (int64_t b = least; b <= most; ++b) {
      for (int64_t axis = 0; axis < axis_extent; ++axis) points.push_back({a, b, axis});
    }
  }
  return points;
}

int64_t value_at(const Dim& dim, const Point& point) {
  return evaluate(dim, [&](const Atom& atom) {
    return atom.kind == Atom::Kind::kAxis ? point.back() : point.at(atom.id);
  });
}

}  // namespace fluorite
