#include "schedules/cpu/reduce.h"

#include <ranges>

#include "generators/arithmetic.h"

#include "schedules/cpu/masks.h"
#include "schedules/pipeline.h"

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using Halide::RDom;
using Halide::Region;

// A task's loops over its outputs, and `count` accumulators for each turn of all but the `shared`
// innermost of those loops.
class Accumulators {
 public:
  Accumulators(const TiledStage& part, PipelineBuilder& pipeline, int count, int lanes, int shared)
      : stage_(part.stage),
        translate_(pipeline.translator()),
        tile_(locate_tile(translate_, part.grid, pipeline.task())),
        lanes_(lanes),
        shared_(shared),
        identity_(translate_.value(stage_.sum().identity(), {})),
        totals_("totals", identity_.type(), count, stage_.extents.size() - shared) {}

  Expr outputs_in_row() const { return tile_.extent.back(); }
  Expr terms_along(size_t axis) const { return translate_.index(stage_.sum().extents[axis]); }
  Expr vectors_for(const Expr& elements) const { return ceil_div(elements, lanes_); }

  void clear(const Expr& vectors) {
    const RDom r(0, lanes_, 0, vectors, "clear");
    update(r, r.y * lanes_ + r.x, identity_);
  }

  // Adds every term. Vectors run along `axis` of the stage, where this task has `extent` elements.
  void accumulate(size_t axis, const Expr& extent) {
    const Dim counts = both(stage_.when, stage_.sum().when);
    const Dim exists = less(Dim::axis(axis), stage_.all_extents()[axis]);
    // Masked loads are slow from memory, so whole vectors go first, without masks.
    const Dim is_whole = holds_in_every_lane(both(counts, exists), axis, lanes_);
    if (is_whole != 0) add_terms(axis, extent, is_whole, 1);
    if (lanes_ > 1) add_terms(axis, extent, negation(is_whole), both(counts, exists));
  }

  // Leaves the result in the first accumulator.
  void combine_lanes() {
    for (int half = lanes_ / 2; half > 0; half /= 2) {
      const RDom r(0, half, "half");
      update(r, r.x, combine(total(r.x), total(r.x + half)));
    }
  }

  void finish() {
    Region ranges;
    for (const Expr& extent : std::views::reverse(tile_.extent)) ranges.emplace_back(0, extent);
    // Gives the accumulators a loop to live in, whatever the rank.
    ranges.emplace_back(0, 1);
    const RDom r(ranges, "output");
    Point at = tile_.origin, outer;
    for (int axis = 0, loop = r.dimensions() - 2; loop >= 0; ++axis, --loop) {
      at[axis] += r[loop];
      if (loop >= shared_) outer.emplace_back(r[loop]);
    }
    const Expr result = totals_(shared_ == 0 ? Expr(0) : Expr(r.x), outer);
    Halide::Stage store = translate_.store(stage_, at, translate_.finish(stage_, at, result), r);
    if (shared_ > 0) store.vectorize(r.x, lanes_, Halide::TailStrategy::GuardWithIf);
    totals_.func.compute_at(translate_.output(), r[shared_]);
  }

 private:
  // Of the vectors whose first lane meets `wanted`, the lanes that meet `counts`.
  void add_terms(size_t axis, const Expr& extent, const Dim& wanted, const Dim& counts) {
    const Reduction& sum = stage_.sum();
    const bool is_reduced = axis >= stage_.extents.size();
    Region ranges = {{0, lanes_}, {0, vectors_for(extent)}};
    for (size_t k = sum.extents.size() - (is_reduced ? 1 : 0); k-- > 0;)
      ranges.emplace_back(0, terms_along(k));
    RDom r(ranges, "term");

    Point at = tile_.origin;
    for (size_t k = 0; k < totals_.outer_vars.size(); ++k) at[k] += totals_.outer_vars[k];
    for (int k = r.dimensions(); k-- > 2;) at.emplace_back(r[k]);
    if (is_reduced) at.emplace_back(0);
    at[axis] += r.y * lanes_;
    r.where(translate_.condition(wanted, at));
    at[axis] += r.x;

    Scalar term = select(counts, only_when(sum.term(), counts), sum.identity());
    if (lanes_ > 1) term = with_uniform_loads_unmasked(term, axis);
    const Expr position = is_reduced ? Expr(r.x) : r.y * lanes_ + r.x;
    // The term goes first, which keeps its test for NaN off the chain of dependencies.
    update(r, position, combine(translate_.value(term, at), total(position)));
  }

  Expr total(const Expr& position) const { return totals_(position, totals_.outer_vars); }

  Expr combine(const Expr& a, const Expr& b) const {
    const Scalar operand = stage_.sum().identity();
    return operation_expr(*apply(stage_.sum().combine, operand, operand), {a, b}, Device::kCpu);
  }

  void update(const RDom& r, const Expr& position, const Expr& value) {
    totals_(position, totals_.outer_vars) = value;
    last_update(totals_.func).vectorize(r.x);
  }

  const Stage& stage_;
  Translator& translate_;
  TileBounds tile_;
  int lanes_, shared_;
  Expr identity_;
  Scratch totals_;
};

}  // namespace

void ReduceRows::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  const size_t last = stage.sum().extents.size() - 1;
  Accumulators totals(routine.parts.front(), pipeline, lanes, lanes, 0);
  totals.clear(1);
  totals.accumulate(stage.extents.size() + last, totals.terms_along(last));
  totals.combine_lanes();
  totals.finish();
}

void ReduceColumns::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  Accumulators totals(routine.parts.front(), pipeline, run, lanes, 1);
  totals.clear(totals.vectors_for(totals.outputs_in_row()));
  totals.accumulate(stage.extents.size() - 1, totals.outputs_in_row());
  totals.finish();
}

}  // namespace fluorite::cpu
