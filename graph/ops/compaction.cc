// One vectorized pass packs the flags into words. All that follows is for each word, or for each
// element that is kept.

#include "graph/ops/compaction.h"

#include <array>

#include "graph/host.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/ordering.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr int64_t kLevels = 5, kWordBits = 1 << kLevels;

Scalar word(int64_t bits) { return Scalar::constant(kUInt32, bits); }

Scalar field(const Scalar& bits, const Scalar& shift, int64_t mask) {
  return apply(Op::kAnd, apply(Op::kShiftRight, bits, shift), word(mask));
}

// Entry k holds, in each field of 2^k bits, how many of those bits are set.
std::vector<Scalar> counts_by_field(const Scalar& bits) {
  constexpr std::array<int64_t, kLevels> kLowerFields = {0x55555555, 0x33333333, 0x0F0F0F0F,
                                                         0x00FF00FF, 0x0000FFFF};
  std::vector<Scalar> counts = {bits};
  for (const int64_t lower : kLowerFields) {
    const Scalar last = counts.back(), width = word(int64_t{1} << (counts.size() - 1));
    counts.push_back(apply(Op::kAnd, last, word(lower)) + field(last, width, lower));
  }
  return counts;
}

Scalar set_bits(const Scalar& bits) { return cast(kInt32, counts_by_field(bits).back()); }

// The position of the set bit that has `later` others above it.
Scalar find_bit(const Scalar& bits, const Scalar& later) {
  const std::vector<Scalar> counts = counts_by_field(bits);
  Scalar position = word(0), left = cast(kUInt32, later);
  for (int64_t level = kLevels; level-- > 0;) {
    const int64_t width = int64_t{1} << level;
    const Scalar upper = position + word(width);
    const Scalar above = field(counts[level], upper, (int64_t{1} << width) - 1);
    const Scalar is_above = left < above;
    position = select(is_above, upper, position);
    left = select(is_above, left, left - above);
  }
  return cast(kInt32, position);
}

Array pack_flags(const OpView& op, const Shape& shape, const Scalar& keeps) {
  const size_t last = shape.size() - 1;
  const Dim bit = Dim::axis(last + 1), position = Dim::axis(last) * kWordBits + bit;
  const Scalar flag = transform_dims(keeps, axis_substitution(join({axes(last), {position}})));
  const Scalar term =
      select(flag, apply(Op::kShiftLeft, word(1), cast(kUInt32, int32(bit))), word(0));
  return op.tabulate(
      join({slice(shape, 0, last), {ceil_div(shape.back(), kWordBits)}}), Scalar::reduced(kUInt32),
      Reduction{.extents = {kWordBits}, .factors = {term}, .when = less(position, shape.back())});
}

}  // namespace

Compaction compact(const OpView& op, const Shape& shape, const Scalar& keeps, const Dim& count) {
  const size_t last = shape.size() - 1;
  const Shape rows = slice(shape, 0, last), result = join({rows, {count}});
  const Index row = axes(last), at = axes(shape.size()), row_start = join({row, {0}});
  const Array words = pack_flags(op, shape, keeps);
  const Array sizes = op.tabulate(words.shape(), set_bits(words(at)));
  const Array ends = running_totals(op, words.shape(), sizes(at));
  const Array counts = op.tabulate(rows, final_sum(ends, row));
  const Reduction over_rows{.extents = rows, .factors = {counts(row)}, .combine = Op::kMax};
  op.host().bind(
      rows.empty() ? counts : op.tabulate({}, max(Scalar::reduced(kInt32), int32(0)), over_rows),
      {count});

  // Each word marks its first result, and a running maximum carries that to its others.
  const Array marks =
      placed(op, result, row, words.shape(),
             select(sizes(at) > int32(0), ends(at) - sizes(at), int32(-1)), int32(at.back()));
  const Scalar owner = running_totals(op, result, marks(at), Op::kMax)(at), nth = int32(at.back());
  const Scalar bit = find_bit(words.pick(row_start, last, owner),
                              ends.pick(row_start, last, owner) - nth - int32(1));
  return {counts,
          op.tabulate(result, select(nth < counts(row), owner * int32(kWordBits) + bit, int32(0)))};
}

}  // namespace fluorite
