#include "schedules/cpu/gather.h"

#include <fmt/format.h>

#include <map>

#include "schedules/cpu/masks.h"
#include "schedules/pipeline.h"

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using Halide::RDom;

// Loops over a task's tile, innermost first: `inner`, and then each axis from the last, in blocks.
class TileLoops {
 public:
  // `last_blocks` are the block sizes of the last axes. The others' are 1. The loop over the last
  // axis but one takes `run` blocks at a time.
  TileLoops(const TiledStage& part, PipelineBuilder& pipeline, const std::vector<int>& inner,
            std::vector<int> last_blocks, int run = 1)
      : translate_(pipeline.translator()),
        extents_(part.stage.extents),
        tile_(locate_tile(translate_, part.grid, pipeline.task())),
        blocks_(std::move(last_blocks)),
        inner_(static_cast<int>(inner.size())) {
    blocks_.insert(blocks_.begin(), extents_.size() - blocks_.size(), 1);
    Halide::Region ranges;
    for (const int extent : inner) ranges.emplace_back(0, extent);
    for (size_t axis = extents_.size(); axis-- > 0;) {
      const int step = axis + 2 == extents_.size() ? run : 1;
      ranges.emplace_back(0, ceil_div(block_count(axis), step));
    }
    domain = RDom(ranges, "loop");
  }

  Expr block_count(size_t axis) const { return ceil_div(tile_.extent[axis], blocks_[axis]); }

  // The loop over the blocks of each axis, by axis.
  Point block_numbers() const {
    Point numbers;
    for (int k = domain.dimensions(); k-- > inner_;) numbers.emplace_back(domain[k]);
    return numbers;
  }

  // A block that would pass the end moves back and repeats some work, which needs no masks.
  Point block_origin(const Point& numbers) const {
    Point origin;
    for (size_t axis = 0; axis < extents_.size(); ++axis) {
      const Expr start = tile_.origin[axis] + numbers[axis] * blocks_[axis];
      const Expr latest = translate_.index(extents_[axis] - blocks_[axis]);
      origin.push_back(blocks_[axis] == 1 ? start : min(start, latest));
    }
    return origin;
  }

  RDom domain;

 private:
  const Translator& translate_;
  Shape extents_;
  TileBounds tile_;
  std::vector<int> blocks_;
  int inner_;
};

Point moved_in_last_two(Point point, const Expr& second_last, const Expr& last) {
  point[point.size() - 2] += second_last;
  point.back() += last;
  return point;
}

}  // namespace

void Stream::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  Translator& translate = pipeline.translator();
  const TileLoops loops(routine.parts.front(), pipeline, {}, {});
  const Point at = loops.block_origin(loops.block_numbers());

  const Scalar value =
      lanes > 1 ? with_uniform_loads_unmasked(stage.value, at.size() - 1) : stage.value;
  Halide::Stage update = translate.store(stage, at, translate.value(value, at), loops.domain);
  if (lanes > 1) update.vectorize(loops.domain.x, lanes, Halide::TailStrategy::GuardWithIf);
}

void Interleave::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  Translator& translate = pipeline.translator();
  const auto unrolled = static_cast<int>(stage.extents.back().constant().value_or(1));
  const TileLoops loops(routine.parts.front(), pipeline, {lanes, unrolled}, {lanes, unrolled});
  const RDom& r = loops.domain;
  const Point at = moved_in_last_two(loops.block_origin(loops.block_numbers()), r.x, r.y);

  translate.store(stage, at, translate.value(stage.value, at), r).vectorize(r.x).unroll(r.y);
}

void Transpose::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const Stage& stage = routine.parts.front().stage;
  const size_t last = stage.extents.size() - 1;
  Translator& translate = pipeline.translator();
  const TileLoops loops(routine.parts.front(), pipeline, {side, side, run}, {side, side}, run);
  RDom r = loops.domain;
  const auto blocks_at = [&](Point numbers, const Expr& in_run) {
    numbers[last - 1] = numbers[last - 1] * run + in_run;
    return numbers;
  };
  const Point blocks = blocks_at(loops.block_numbers(), r.z);
  if (run > 1) r.where(blocks[last - 1] < loops.block_count(last - 1));

  const Halide::Var column("column"), row("row"), in_run("in_run");
  std::vector<Halide::Var> tile_vars = {column, row, in_run};
  for (size_t axis = 0; axis <= last; ++axis) tile_vars.emplace_back(fmt::format("block{}", axis));
  const Point in_tile = moved_in_last_two(
      loops.block_origin(blocks_at(Point(tile_vars.begin() + 3, tile_vars.end()), in_run)), row,
      column);
  Point tile_args = loops.block_numbers();
  tile_args.insert(tile_args.begin(), {r.x, r.y, r.z});

  std::vector<Halide::Func> tiles;
  const auto through_tile = [&](const Scalar& node) -> Expr {
    if (!node->access || !runs_across(node, last - 1, last)) return {};
    Halide::Func& tile = tiles.emplace_back("tile");
    tile(tile_vars) = translate.value(node, in_tile);
    return tile(tile_args);
  };
  const Point at = moved_in_last_two(loops.block_origin(blocks), r.y, r.x);
  translate.store(stage, at, translate.value(stage.value, at, through_tile), r)
      .vectorize(r.x)
      .unroll(r.y);

  // Whole columns stored into rows are an interleave, which becomes shuffles.
  for (Halide::Func& tile : tiles) {
    tile.compute_at(translate.output(), r.z).reorder(row, column).vectorize(row).unroll(column);
    bound_outer_extents(tile, 2);
  }
}

}  // namespace fluorite::cpu
