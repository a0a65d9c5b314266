#pragma once

#include <span>

#include "generators/translator.h"

// From a block's and a thread's number to the points that they work on.
namespace fluorite::cuda {

// The point at `position` in row-major order.
Point unflatten(const Translator& translate, std::span<const Dim> extents, Halide::Expr position);

// The first point of a block's tile.
Point tile_origin(const Translator& translate, const Grid& grid, const Halide::Expr& block);

}  // namespace fluorite::cuda
