#pragma once

#include "schedules/cuda/blocks.h"

namespace fluorite::cuda {

// Consecutive threads take consecutive points, in row-major order. It suits any gather
// stage. The grid has one axis, of all the points.
struct Stream final : Schedule {
  int unroll = 1;  // Points per thread, whose loads are in flight together.

  std::string_view name() const override { return "stream"; }
  std::vector<Knob> knobs() const override { return {{"unroll", unroll}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Transposes tiles in shared memory. The stage's last axis gives a tile's columns, and all of its
// other axes, flattened, give the rows; those are the grid's two axes. Either the loads run down
// the columns and the stores along the rows, or the other way round.
//
// A tile's height divides the number of threads. Its width is anything, so a short axis is taken
// whole, and wastes no lanes.
struct Transpose final : Schedule {
  bool loads_run_down = true;
  int tiles = 1;     // The most loads to transpose. Any others are read directly.
  int capacity = 1;  // The most elements in a tile.
  int unroll = 1;

  std::string_view name() const override { return "transpose"; }
  std::vector<Knob> knobs() const override {
    return {{"loads_run_down", loads_run_down},
            {"tiles", tiles},
            {"capacity", capacity},
            {"unroll", unroll}};
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Takes every shape of a gather stage, whose axes are in store order.
void add_gathers(PieceList& pieces, const Stage& stage, const Program& program,
                 const Machine& machine, Choices& choices);

}  // namespace fluorite::cuda
