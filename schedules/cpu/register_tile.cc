#include "schedules/cpu/register_tile.h"

#include <algorithm>

#include "schedules/pipeline.h"

namespace fluorite::cpu {

std::vector<Knob> RegisterTile::knobs(std::vector<Knob> others) const {
  others.insert(others.begin(), {{"lanes", lanes}, {"vectors", vectors}, {"rows", rows}});
  return others;
}

void RegisterTile::schedule(Halide::Func sum, Halide::Func consumer,
                            const Halide::RDom& loops) const {
  const Halide::RVar vector("vector"), lane("lane");
  last_update(consumer)
      .split(loops.x, vector, lane, lanes)
      .vectorize(lane)
      .unroll(vector)
      .unroll(loops.y);

  // This runs in order, but as a function of its own. Otherwise LLVM keeps an epilogue's constants
  // in registers throughout, and spills an accumulator instead.
  last_update(consumer).parallel(loops.w);

  const Halide::Var x = sum.args()[0], y = sum.args()[1];
  std::vector<Halide::VarOrRVar> order = {x, y};
  for (const Halide::RVar& term : sum.rvars()) order.emplace_back(term);
  sum.compute_at(consumer, loops.z).bound(x, 0, width()).bound(y, 0, rows);
  bound_outer_extents(sum, 2);
  sum.vectorize(x, lanes).unroll(x).unroll(y);
  sum.update().reorder(order).vectorize(x, lanes).unroll(x).unroll(y);
}

RegisterTile tallest_register_tile(DType type, int vectors, const Machine& machine) {
  constexpr int kMostRows = 12;
  // Each vector of positions and one broadcast weight need a register too.
  const auto fitting = static_cast<int>((machine.vector_registers - vectors - 1) / vectors);
  return {.lanes = static_cast<int>(machine.vector_bytes / type.bytes()),
          .vectors = vectors,
          .rows = std::min(fitting, kMostRows)};
}

}  // namespace fluorite::cpu
