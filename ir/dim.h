#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace fluorite {

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient = 0;
  std::vector<AtomPtr> factors;  // Sorted. A power repeats its atom.
};

// An exact integer expression over symbols and loop axes, kept as a sum of products of atoms, so
// that equal polynomials compare equal. Extents, indices, addresses and conditions (0 or 1) are all
// Dims. Building one applies only what holds everywhere; `Facts` does the rest.
//
// Arithmetic whose coefficients pass 64 bits throws std::overflow_error.
class Dim {
 public:
  Dim(int64_t constant = 0);  // NOLINT(google-explicit-constructor): `2 * h - 1` should read so.
  explicit Dim(AtomPtr atom);
  explicit Dim(std::vector<Term> terms);

  // `id` alone identifies a symbol; `name` is for people.
  static Dim symbol(int id, std::string name);
  static Dim axis(size_t id);

  // Highest degree first, and the constant last. Empty for zero.
  const std::vector<Term>& terms() const { return sum_->terms; }
  std::optional<int64_t> constant() const;
  // Null unless the whole expression is one atom.
  const Atom* atom() const;
  bool has_axes() const { return sum_->has_axes; }
  uint64_t hash() const { return sum_->hash; }

  // Compares normal forms. To ask whether values are equal, use `equal` or `Facts`.
  bool operator==(const Dim& other) const;

 private:
  struct Sum {
    std::vector<Term> terms;
    uint64_t hash = 0;
    bool has_axes = false;
  };
  std::shared_ptr<const Sum> sum_;
};

struct Atom {
  enum class Kind : uint8_t {
    kSymbol,
    kAxis,
    kFloorDiv,
    kMin,
    kMax,
    kSelect,
    kBroadcast,
    kIsZero,
    kNonZero,
    kNonNegative,
  };

  Kind kind = Kind::kSymbol;
  int id = 0;        // Of a symbol or an axis.
  std::string name;  // Of a symbol.
  std::vector<Dim> args;
  uint64_t hash = 0;
  bool has_axes = false;

  bool operator==(const Atom& other) const;
};

struct DimHash {
  size_t operator()(const Dim& dim) const { return dim.hash(); }
};
template <typename T>
using DimMap = std::unordered_map<Dim, T, DimHash>;

using Shape = std::vector<Dim>;
using Index = std::vector<Dim>;

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
inline Dim& operator+=(Dim& a, const Dim& b) { return a = a + b; }
inline Dim& operator*=(Dim& a, const Dim& b) { return a = a * b; }
Dim product(std::span<const Dim> factors);

// A zero divisor gives some value, and no trap: (n*k)/n is k, and 1/n is 0.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& positive);
Dim floor_mod(const Dim& a, const Dim& b);
// The polynomial q with a == q * b, if there is one.
std::optional<Dim> exact_quotient(const Dim& a, const Dim& b);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
Dim clamp(const Dim& value, const Dim& least, const Dim& most);
Dim select(const Dim& condition, const Dim& then, const Dim& otherwise);
// Whichever extent is not 1. Meaningful only where the two are compatible.
Dim broadcast(const Dim& a, const Dim& b);

Dim equal(const Dim& a, const Dim& b);
Dim not_equal(const Dim& a, const Dim& b);
Dim at_most(const Dim& a, const Dim& b);
Dim less(const Dim& a, const Dim& b);
Dim in_range(const Dim& index, const Dim& extent);
Dim both(const Dim& a, const Dim& b);
Dim either(const Dim& a, const Dim& b);
Dim negation(const Dim& condition);
// Whether `dim` is a comparison, or `both` or `either` of some.
bool is_condition(const Dim& dim);

// An atom of the same kind over other arguments, in normal form.
Dim with_args(const AtomPtr& atom, const std::vector<Dim>& args);

// Rebuilds Dims from the leaves up. Shared subexpressions are visited once, across calls too.
class DimRewriter {
 public:
  // Gives an atom's replacement, or nothing to keep it with its arguments rewritten.
  using Rule = std::function<std::optional<Dim>(const AtomPtr&)>;

  explicit DimRewriter(Rule rule) : rule_(std::move(rule)) {}
  Dim operator()(const Dim& dim);

 private:
  Dim rewrite(const Dim& key);  // Of one atom.

  Rule rule_;
  DimMap<Dim> done_;
};

// Replaces axis k by values[k].
DimRewriter axis_substitution(Index values);

// Every distinct atom in `dim`, those inside other atoms first.
std::vector<AtomPtr> atoms_of(const Dim& dim);

// The first `count` axes.
Index axes(size_t count);

// The c in `dim == c * axis + rest`, unless the axis also occurs in c or in rest.
std::optional<Dim> stride_along(const Dim& dim, size_t axis);

// The value of `dim`, given each symbol's and axis's.
int64_t evaluate(const Dim& dim, const std::function<int64_t(const Atom&)>& value_of);

std::string to_string(const Dim& dim);
std::string to_string(const Shape& shape);

}  // namespace fluorite
