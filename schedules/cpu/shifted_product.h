#pragma once

#include <optional>

#include "schedules/cpu/register_tile.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {

// How one window's inputs lie in a panel. Cell c of plane p holds the input that tap p joins to
// output c, so every tap reads its plane in order, from a fixed number of cells in.
struct Planes {
  Planes(const Window& window, int64_t taps);

  int64_t taps;
  int64_t count;  // Tap t reads plane t % count,
  int64_t shift;  // from cell t / count * shift.

  int64_t halo() const { return (taps - 1) / count * shift; }
};

// A convolution or a matrix product, with no matrix of patches. A task
//
//   1. copies a chunk of channels of its inputs, padded with zeros, into a panel;
//   2. multiplies that by the weights, each tap reading the panel at its own offset;
//   3. after the last chunk, applies the epilogue.
//
// The grid's axes are batch, group, each window's outputs, and register tiles of features.
struct ShiftedProduct final : Schedule {
  RegisterTile registers;
  int channels = 1;   // In a chunk.
  int positions = 1;  // The most that a plane holds.
  int blocks = 1;     // The most register tiles of features that a task has.
  // Weights are in a buffer laid out as (group, block, channel, taps, row), not copied by the task.
  bool packed = false;

  std::string_view name() const override { return "shifted_product"; }
  std::vector<Knob> knobs() const override {
    return registers.knobs(
        {{"channels", channels}, {"positions", positions}, {"blocks", blocks}, {"packed", packed}});
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Nothing if its taps are symbolic, or the least tile would not fit a cache.
std::optional<ContractionPlan> plan_shifted_product(const Stage& contraction, Program& program,
                                                    const Machine& machine, Choices& choices);

}  // namespace fluorite::cpu
