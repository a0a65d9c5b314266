#include "schedules/cuda/indexing.h"

namespace fluorite::cuda {

using Halide::Expr;

Point unflatten(const Translator& translate, std::span<const Dim> extents, Expr position) {
  Point at(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    const Expr extent = translate.index(extents[axis]);
    at[axis] = axis == 0 ? position : position % extent;
    position /= extent;
  }
  return at;
}

Point tile_origin(const Translator& translate, const Grid& grid, const Expr& block) {
  Point origin = unflatten(translate, grid.counts, block);
  for (size_t axis = 0; axis < origin.size(); ++axis) {
    origin[axis] *= translate.index(grid.tile[axis]);
  }
  return origin;
}

}  // namespace fluorite::cuda
