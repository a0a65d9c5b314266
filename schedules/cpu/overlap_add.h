#pragma once

#include <optional>

#include "schedules/cpu/register_tile.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {

// A transposed convolution as a matrix product and an overlap-add, fused in cache. A task
//
//   1. copies the inputs of a tile of cells into a panel of channels x positions;
//   2. for a block of features, multiplies that by the weights of every tap;
//   3. for each vector of cells, adds up the products that land on it, interleaves the phases, and
//      applies the epilogue.
//
// Every product is of a real input and a real weight, whatever the stride, dilation and padding.
// The grid's axes are batch, group, each window's cells, and blocks of features.
struct OverlapAdd final : Schedule {
  RegisterTile registers;  // Its rows are (feature, tap) pairs.
  int features = 1;        // In a block.
  int channels = 1;        // The most that a panel holds,
  int positions = 1;       // and of each.

  std::string_view name() const override { return "overlap_add"; }
  std::vector<Knob> knobs() const override {
    return registers.knobs(
        {{"features", features}, {"channels", channels}, {"positions", positions}});
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// A cell is `stride` outputs, and the first lacks this many. Outer windows line their cells up with
// the inputs, which makes the halo least. The last lines them up with the outputs, so that sums are
// stored from the registers that they were made in.
Dim cell_lead(const Stage& contraction, size_t window);

// Packs the weights as (group, block, register tile, channel, row).
// Nothing if the taps are symbolic, or the least tile would not fit a cache.
std::optional<ContractionPlan> plan_overlap_add(const Stage& contraction, Program& program,
                                                const Machine& machine, Choices& choices);

}  // namespace fluorite::cpu
