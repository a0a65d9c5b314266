#include "schedules/cuda/product_tile.h"

namespace fluorite::cuda {

void Narrow::define(const Routine& routine, PipelineBuilder& pipeline) const {
  ProductTile product(tile, tile.columns, routine.parts.front(), pipeline.translator());
  const Halide::Var row("row"), column("column");
  auto [sum, terms] = product.direct_sum({row, column}, row, column);
  const Halide::RDom own(0, tile.rows, 0, tile.columns, "own");
  product.sum(0, own.x, own.y / kQuad, own.y % kQuad) = sum(own.x, own.y, product.block());
  product.sums().update().allow_race_conditions().unroll(own.x).gpu_threads(own.y);
  product.finish();

  sum.compute_at(product.sums(), own.y).unroll(row);
  bound_outer_extents(sum, 1);
  Halide::Stage update = sum.update().reorder(row, terms.x, terms.y);
  if (tile.packed && tile.rows % kQuad == 0) update.vectorize(row, kQuad);
  update.unroll(row).unroll(terms.x, unrolled_channels, Halide::TailStrategy::GuardWithIf);
  if (unrolls_taps) update.unroll(terms.y);
}

}  // namespace fluorite::cuda
