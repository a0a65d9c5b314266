#include "schedules/cuda/product_tile.h"

#include <numeric>

#include "generators/arithmetic.h"
#include "schedules/cuda/indexing.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;

enum GridAxis : uint8_t { kGroups, kColumns, kPhases, kRows };

}  // namespace

std::vector<Knob> MatrixTile::knobs(const std::vector<Knob>& others) const {
  std::vector<Knob> all = {{"rows", rows}, {"columns", columns}, {"slices", slices},
                           {"run", run},   {"unroll", unroll},   {"packed", packed}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

// Halide's += would promise that the sum is never NaN. On CUDA, strict operations fuse all the
// same.
void accumulate(Halide::FuncRef sum, Op multiply, const Expr& a, const Expr& b) {
  sum = cast(a.type(), 0);
  sum = multiply_add(multiply, sum, a, b, Device::kCuda);
}

ProductTile::ProductTile(const MatrixTile& tile, int threads, const TiledStage& part,
                         Translator& translate)
    : tile_(tile),
      threads_(threads),
      part_(part),
      translate_(translate),
      sums_("sums", halide_type(part.stage.sum().factors[0].type()),
            int64_t{tile.slices} * tile.rows * tile.columns, 1),
      block_(sums_.func.args().back()),
      origin_(tile_origin(translate, part.grid, block_)) {}

Point ProductTile::point(const Expr& row, const Expr& column) const {
  Point at = unflatten(translate_, MatrixAxes(part_.stage).columns(), origin_[kColumns] + column);
  at.insert(at.begin(), {origin_[kGroups], origin_[kPhases], origin_[kRows] + row});
  at.insert(at.end(), {0, 0});
  return at;
}

Expr ProductTile::has_row(const Expr& row) const {
  const Dim& rows = part_.grid.extents[kRows];
  if (floor_mod(rows, tile_.rows) == 0) return Halide::Internal::const_true();
  return origin_[kRows] + row < translate_.index(rows);
}

Expr ProductTile::has_column(const Expr& column) const {
  return origin_[kColumns] + column < translate_.index(part_.grid.extents[kColumns]);
}

ProductTile::DirectSum ProductTile::direct_sum(std::vector<Halide::Var> vars, const Expr& row,
                                               const Expr& column, const TermFilter& wanted) const {
  const Reduction& reduction = part_.stage.sum();
  const MatrixAxes axes(part_.stage);
  Halide::RDom terms(0, translate_.index(axes.channels()), 0, static_cast<int>(axes.taps()));
  Point at = point(row, column);
  at[axes.channel()] = terms.x;
  at[axes.tap()] = terms.y;
  terms.where(has_column(column) && translate_.condition(reduction.when, at));
  if (!tile_.packed) terms.where(has_row(row));
  if (wanted) terms.where(wanted(terms.x, terms.y));

  Halide::Func sum("direct");
  vars.push_back(block_);
  // The select ties the update to its domain even where a single term uses no axis of it.
  const Expr data = translate_.value(reduction.factors[0], at);
  accumulate(sum(vars), reduction.multiply, select(terms.x * 0 == 0, data, data),
             translate_.value(reduction.factors[1], at));
  sum.update().never_partition_all();
  return {.func = sum, .terms = terms};
}

// Each row of a run is rotated a little further, so that a warp's reads meet no bank twice.
Halide::FuncRef ProductTile::sum(const Expr& slice, const Expr& row, const Expr& quad,
                                 const Expr& lane) const {
  const Expr rotated = (quad + row % tile_.run * (kWarp / kQuad / tile_.run));
  return sums_(
      (slice * tile_.rows + row) * tile_.columns + rotated % (tile_.columns / kQuad) * kQuad + lane,
      {block_});
}

Halide::LoopLevel ProductTile::finish() {
  const Stage& stage = part_.stage;
  // The threads cover `height` rows by `width` columns at a time.
  const int width = std::min(tile_.columns, threads_ / tile_.run), height = threads_ / width;
  const int steps = (tile_.rows + height - 1) / height;
  const int unroll = std::gcd(steps, tile_.unroll);

  const Halide::Var nth("nth"), down("down"), across("across"), thread("thread");
  const Expr row = (down * unroll + nth) * height + thread / (tile_.run * width) * tile_.run +
                   thread % tile_.run;
  const Expr column = across * width + thread / tile_.run % width;
  const Point at = point(row, column);
  const Expr exists = has_column(column) && has_row(row) && row < tile_.rows;

  // All of a step's results before any store, so that the epilogue's loads are in flight together.
  Halide::Func result("result");
  Expr total;
  for (int slice = 0; slice < tile_.slices; ++slice) {
    const Expr share = sum(slice, min(row, tile_.rows - 1), column / kQuad, column % kQuad);
    total = slice == 0 ? share : add(total, share);
  }
  result(nth, down, across, thread, block_) = translate_.value(
      stage.value, at,
      [&](const Scalar& node) { return node->op == Op::kReduced ? total : Expr(); },
      exists && translate_.condition(stage.when, at));

  const Expr blocks = translate_.index(part_.grid.tiles());
  Halide::RDom r(
      {{0, unroll}, {0, steps / unroll}, {0, tile_.columns / width}, {0, threads_}, {0, blocks}},
      "output");
  const auto in_domain = [&](const Expr& value) {
    return Halide::Internal::substitute({{nth.name(), r[0]},
                                         {down.name(), r[1]},
                                         {across.name(), r[2]},
                                         {thread.name(), r[3]},
                                         {block_.name(), r[4]}},
                                        value);
  };
  r.where(in_domain(exists));
  Point stored;
  for (const Expr& coordinate : at) stored.push_back(in_domain(coordinate));
  translate_.store(stage, stored, result(r[0], r[1], r[2], r[3], r[4]), r)
      .unroll(r[0])
      .gpu_threads(r[3])
      .gpu_blocks(r[4])
      .never_partition_all();

  result.compute_at(translate_.output(), r[1]).bound(nth, 0, unroll).unroll(nth);
  const Halide::LoopLevel per_block(translate_.output(), r[4]);
  sums_.func.compute_at(per_block).store_in(Halide::MemoryType::GPUShared);
  bound_outer_extents(result, 1);
  return per_block;
}

}  // namespace fluorite::cuda
