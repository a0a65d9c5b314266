#include "graph/ops/ordering.h"

#include "graph/host.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

using Form = Reduction::Form;

// Runs of this length are sorted by comparing every pair, which vectorizes.
constexpr int64_t kFirstLevel = 8, kFirstWidth = 1 << kFirstLevel;
// How many results of a merge are found one after another, between binary searches.
constexpr int64_t kChunk = 32;

// One pass of a merge sort: each pair of neighbouring runs becomes one. A run stands for `width`
// positions, and holds only as many of its first ones as could end up wanted.
//
// Its stages' axes are the row, the pair, a chunk of the merged run, and a step.
class MergePass {
 public:
  MergePass(const OpView& op, Array runs, const Dim& length, const Dim& width,
            const Precedes& precedes)
      : op_(op),
        runs_(std::move(runs)),
        precedes_(precedes),
        pairs_(ceil_div(length, 2 * width)),
        left_length_(min(runs_.shape().back(), length - 2 * pair_ * width)),
        right_length_(clamp(length - (2 * pair_ + 1) * width, 0, runs_.shape().back())) {}

  // `level` is the logarithm of the width.
  Array merge(const Dim& merged_length, const Dim& level) const {
    const Shape shape = {runs_.shape().front(), pairs_, ceil_div(merged_length, kChunk),
                         min(merged_length, kChunk)};
    const Scalar start = chunk_start(shape, level), position = int32(chunk_ * kChunk + step_);
    const Dim is_first = equal(step_, 0);

    const Scalar seed = select(is_first, start, int32(0)), so_far = Scalar::reduced(kInt32) + seed;
    const Array taken =
        running_totals(op_, shape, seed + cast(kInt32, takes_left(so_far, position - so_far)));

    const Scalar before = select(is_first, start, taken({row_, pair_, chunk_, max(step_ - 1, 0)}));
    return op_.tabulate(
        shape, select(before < taken(axes(shape.size())), left(before), right(position - before)));
  }

 private:
  Scalar item(const Dim& first, const Dim& count, const Scalar& nth) const {
    const Scalar offset = int32(first) + max(min(nth, int32(count - 1)), int32(0));
    return runs_.pick({row_, 2 * pair_, 0}, 2, offset);
  }

  Scalar left(const Scalar& nth) const { return item(0, left_length_, nth); }
  Scalar right(const Scalar& nth) const {
    return item(select(less(0, right_length_), runs_.shape().back(), 0), right_length_, nth);
  }

  Scalar takes_left(const Scalar& in_left, const Scalar& in_right) const {
    const Scalar right_wins =
        in_right < int32(right_length_) && precedes_(row_, right(in_right), left(in_left));
    return in_left < int32(left_length_) && !right_wins;
  }

  // How many of the results before a chunk come from the left run, by a binary search.
  Scalar chunk_start(const Shape& shape, const Dim& level) const {
    const Scalar half = cast(kInt32, apply(Op::kShiftLeft, Scalar::constant(kUInt32, int64_t{1}),
                                           cast(kUInt32, Scalar::of(level - step_))));
    const Scalar probe = Scalar::reduced(kInt32) + half - int32(1);
    const Scalar last = int32((chunk_ + 1) * kChunk - 1);
    const Scalar is_before = !(last < probe) && takes_left(probe, last - probe);
    const Array found = running_totals(op_, {shape[0], pairs_, max(shape[2] - 1, 0), level + 1},
                                       select(is_before, half, int32(0)));
    const Dim has_search = less(0, chunk_);
    return select(has_search, found({row_, pair_, chunk_ - 1, level}, has_search), int32(0));
  }

  const Dim row_ = Dim::axis(0), pair_ = Dim::axis(1), chunk_ = Dim::axis(2), step_ = Dim::axis(3);
  const OpView& op_;
  Array runs_;
  const Precedes& precedes_;
  Dim pairs_, left_length_, right_length_;
};

// Each holds its first `held` positions. A position's place is the number that come before it.
Array first_runs(const OpView& op, const Dim& rows, const Dim& length, const Dim& held,
                 const Precedes& precedes) {
  const Dim row = Dim::axis(0), own = Dim::axis(1), run = floor_div(own, kFirstWidth);
  const Dim rival = run * kFirstWidth + Dim::axis(2);
  const Scalar is_before = select(less(rival, own), !precedes(row, int32(own), int32(rival)),
                                  precedes(row, int32(rival), int32(own)));
  const Scalar place = op.precompute({rows, length}, Scalar::reduced(kInt32), {row, own},
                                     Reduction{.extents = {min(length, kFirstWidth)},
                                               .factors = {cast(kInt32, is_before)},
                                               .when = less(rival, length)});
  return placed(op, {rows, ceil_div(length, kFirstWidth) * held}, {row}, {rows, length},
                select(place < int32(held), int32(run * held) + place, int32(-1)), int32(own));
}

}  // namespace

Array running_totals(const OpView& op, const Shape& shape, const Scalar& term, Op combine) {
  return op.temporary({term.type(), shape}, [&](const Array& totals) {
    const Reduction scan{
        .extents = {shape.back()}, .factors = {term}, .combine = combine, .form = Form::kScan};
    return std::vector{
        totals.in_steps(slice(shape, 0, shape.size() - 1), scan, axes(shape.size()))};
  });
}

Scalar final_sum(const Array& sums, Index row) {
  const Dim &length = sums.shape().back(), has_terms = less(0, length);
  row.push_back(length - 1);
  const Scalar last = sums(std::move(row), has_terms);
  return select(has_terms, last, like(last, 0));
}

Array placed(const OpView& op, const Shape& result, Index row, const Shape& shape,
             const Scalar& target, const Scalar& value) {
  row.emplace_back(0);
  return op.temporary({value.type(), result}, [&](const Array& array) {
    const Reduction once{
        .extents = {1}, .factors = {value}, .form = Form::kPlace, .target = cast(kInt64, target)};
    return std::vector{array.fill(like(value, 0)), array.in_steps(shape, once, row)};
  });
}

Array sorted_positions(const OpView& op, const Dim& rows, const Dim& length, const Dim& wanted,
                       const Precedes& precedes) {
  const Dim level = op.host().add_symbol("level"), width = op.host().add_symbol("width");
  // Runs are then one chunk, or a whole number of them.
  const Dim most = select(at_most(wanted, kChunk), wanted, ceil_div(wanted, kChunk) * kChunk);
  const Dim held = min(width, most);
  const auto pass = [&](BufferId buffer) -> Host::Turn {
    const Array runs{buffer, {kInt32, {rows, ceil_div(length, width), held}}};
    return {MergePass(op, runs, length, width, precedes).merge(min(2 * width, most), level),
            {{level, level + 1}, {width, 2 * width}}};
  };
  const Array runs = first_runs(op, rows, length, min(kFirstWidth, most), precedes);
  return {op.host().repeat(runs, {{level, kFirstLevel}, {width, kFirstWidth}}, less(width, length),
                           pass),
          {kInt32, {rows, held}}};
}

}  // namespace fluorite
