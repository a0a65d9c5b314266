#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "ir/dim.h"

namespace fluorite {

// Halide indexes with 32 bits. The host code refuses larger extents and tensors.
inline constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max();

// Closed. The ends of int64 stand for infinity.
struct Interval {
  int64_t least = -std::numeric_limits<int64_t>::max();
  int64_t most = std::numeric_limits<int64_t>::max();
};

// What is known about symbols and axes, and what follows from it. Sound, but not complete: failing
// to prove something says nothing.
class Facts {
 public:
  // Cheap to make. Knows all that `outer` does, and must not outlive it.
  static Facts within(const Facts& outer);

  // From now on `condition` holds. An equality may eliminate a symbol from later simplifications,
  // and the newest symbol goes first.
  void assume(const Dim& condition);
  // From now on axis k runs over [0, extents[k]), and no such range is empty.
  void assume_axes(const Shape& extents);
  // A product of extents is not zero, so neither is any factor.
  void assume_not_empty(const Dim& size);

  // Equal to `dim` wherever the assumptions hold. A decided condition becomes 0 or 1.
  Dim simplify(const Dim& dim) const;
  Shape simplify(const Shape& shape) const;
  // The same, for many Dims that share subexpressions.
  DimRewriter simplifier() const;

  bool proves(const Dim& condition) const { return simplify(condition) == 1; }
  Interval range(const Dim& dim) const;

 private:
  void assume_zero(const Dim& value);
  void assume_non_negative(const Dim& value);

  Dim simplify_atom(const AtomPtr& atom) const;
  Dim simplify_extremum(const AtomPtr& atom) const;
  Interval atom_range(const AtomPtr& atom, DimMap<Interval>& done) const;
  Interval range(const Dim& dim, DimMap<Interval>& done) const;
  bool is_non_negative(const Dim& value, int depth = 0) const;
  bool has_non_negative_terms(const Dim& value) const;
  bool is_non_negative_by_cases(const Dim& value, int depth) const;

  template <typename T>
  const T* find(DimMap<T> Facts::* table, const Dim& key) const;

  const Facts* outer_ = nullptr;
  DimMap<Dim> replacements_;      // Atom -> an equal, simpler Dim.
  DimMap<Interval> ranges_;       // Atom -> its bounds.
  DimMap<int64_t> lower_bounds_;  // A sum without a constant term -> its least value.
  Shape axis_extents_;
};

}  // namespace fluorite
