#pragma once

#include "ir/dim.h"

namespace fluorite {

// A box of points cut into tiles, each of them one task or one block. Tile sizes are Dims, so they
// can follow the shape at run time; the last tile along an axis may be partial.
struct Grid {
  Shape extents;
  Shape tile;    // Positive.
  Shape counts;  // Kept, so that the host divides once and not every task.

  static Grid of(Shape extents, Shape tile) {
    Shape counts;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      counts.push_back(ceil_div(extents[axis], tile[axis]));
    }
    return {.extents = std::move(extents), .tile = std::move(tile), .counts = std::move(counts)};
  }

  Dim tiles() const { return product(counts); }
};

}  // namespace fluorite
