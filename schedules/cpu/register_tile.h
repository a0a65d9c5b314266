#pragma once

#include <cstdint>
#include <vector>

#include "schedules/schedule.h"

namespace Halide {
class Func;
class RDom;
}  // namespace Halide

namespace fluorite::cpu {

// The block of a matrix product that stays in registers: `vectors` of positions by `rows`, each row
// multiplied by one broadcast weight.
struct RegisterTile {
  int lanes = 1;
  int vectors = 1;
  int rows = 1;

  int width() const { return vectors * lanes; }
  // An odd number of vectors with room for `positions` and one more tile, so that a column's lines
  // fall in different cache sets.
  int pitch(int positions) const {
    return (((positions + lanes - 1) / lanes + vectors) | 1) * lanes;
  }

  // The tile's knobs, then `others`.
  std::vector<Knob> knobs(std::vector<Knob> others) const;

  // Schedules `sum(position, row, ...)`, which has one update, inside the last update of
  // `consumer`. The first two of that update's `loops` go over one tile, and two more over tiles.
  void schedule(Halide::Func sum, Halide::Func consumer, const Halide::RDom& loops) const;
};

// The tallest tile, `vectors` wide, that fits the machine's registers.
RegisterTile tallest_register_tile(DType type, int vectors, const Machine& machine);

}  // namespace fluorite::cpu
