#pragma once

#include <span>

#include "generators/translator.h"

// From a block's and a thread's number to the points that they work on.
namespace fluorite::cuda {

// The point at `position` in row-major order.
Point unflatten(const Translator& translate, std::span<const Dim> extents, Halide::Expr position);

// The first point of a block's tile.
Point tile_origin(const Translator& translate, const Grid& grid, const Halide::Expr& block);

// Says that `func` is computed at one value at a time of each argument from `first` on. Halide
// loses sight of that behind a guard, and would then size its memory at run time.
void bound_outer_extents(Halide::Func func, size_t first);

}  // namespace fluorite::cuda
