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
  Expr vectors_for(const Expr& elements) const { return (elements + lanes_ - 1) / lanes_; }

  void clear(const Expr& vectors) {
    const RDom r(0, lanes_, 0, vectors, "clear");
    update(r, r.y * lanes_ + r.x, identity_);
  }

  // `r` is a lane, a vector, and then the first `looped` reduced axes from the back.
  RDom term_loops(const Expr& vectors, size_t looped) const {
    Region ranges = {{0, lanes_}, {0, vectors}};
    for (size_t axis = looped; axis-- > 0;) ranges.emplace_back(0, terms_along(axis));
    return {ranges, "term"};
  }

  // Adds the term at each point of `r` to accumulator `position`. The vectors run along
  // `vector_axis` of the stage.
  void accumulate(const RDom& r, const Expr& position, size_t vector_axis) {
    Point at = tile_.origin;
    for (size_t k = 0; k < totals_.outer_vars.size(); ++k) at[k] += totals_.outer_vars[k];
    for (int k = r.dimensions(); k-- > 2;) at.emplace_back(r[k]);
    at.resize(stage_.all_extents().size(), 0);
    at[vector_axis] += r.y * lanes_ + r.x;

    const Reduction& sum = stage_.sum();
    const Dim exists = less(Dim::axis(vector_axis), stage_.all_extents()[vector_axis]);
    const Dim counts = both(exists, both(stage_.when, sum.when));
    Scalar term = select(counts, only_when(sum.term(), counts), sum.identity());
    if (lanes_ > 1) term = with_uniform_loads_unmasked(term, vector_axis);
    update(r, position, combine(total(position), translate_.value(term, at)));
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
  const RDom r = totals.term_loops(totals.vectors_for(totals.terms_along(last)), last);
  totals.accumulate(r, r.x, stage.extents.size() + last);
  totals.combine_lanes();
  totals.finish();
}

void ReduceColumns::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  Accumulators totals(routine.parts.front(), pipeline, run, lanes, 1);
  const Expr vectors = totals.vectors_for(totals.outputs_in_row());
  totals.clear(vectors);
  const RDom r = totals.term_loops(vectors, stage.sum().extents.size());
  totals.accumulate(r, r.y * lanes + r.x, stage.extents.size() - 1);
  totals.finish();
}

}  // namespace fluorite::cpu
