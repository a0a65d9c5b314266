#pragma once

#include <optional>

#include "schedules/cpu/register_tile.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {

// A transposed convolution as a matrix product and an overlap-add, fused in cache. A task
//
//   1. copies the inputs of a tile of cells into a panel of channels x positions;
//   2. for a block of features, multiplies that by the weights of every tap;
//   3. for each output row, adds up the products that land on it, interleaves its phases, and
//      applies the epilogue.
//
// Every product is of a real input and a real weight, whatever the stride, dilation and padding.
// The grid's axes are batch, group, each window's cells, and blocks of features.
struct OverlapAdd final : Schedule {
  RegisterTile registers;  // Its rows are (feature, tap) pairs.
  int features = 1;        // In a block.
  int positions = 1;       // The most that a panel holds.
  int row_cells = 1;       // The most that a tile has along the last window.

  std::string_view name() const override { return "overlap_add"; }
  std::vector<Knob> knobs() const override {
    return registers.knobs(
        {{"features", features}, {"positions", positions}, {"row_cells", row_cells}});
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Packs the weights as (group, block, register tile, channel, row).
// Nothing if the channels, features or taps are symbolic, or the least tile would not fit a cache.
std::optional<ContractionPlan> plan_overlap_add(const Stage& contraction, Program& program,
                                                const Machine& machine);

}  // namespace fluorite::cpu
