#pragma once

#include <cstdint>

#include "ir/stage.h"

// A transposed convolution's outputs, grouped by phase. With u = output + pad, a window's output
// lies in cell u / stride at phase u % stride. Each phase has its own taps, and each of those reads
// the input a fixed number of cells back, so no inserted zero is ever multiplied.
namespace fluorite {

// One window whose number of taps is known.
struct Phases {
  Phases(const Window& window, int64_t taps);

  int64_t stride, dilation, taps;
  int64_t spacing;   // Only every spacing-th phase has taps.
  int64_t tap_step;  // Between the taps of one phase.
  int64_t inverse;   // Phase p's first tap is p / spacing * inverse % tap_step.

  int64_t taps_per_phase() const { return (taps + tap_step - 1) / tap_step; }  // At most.
  // The `nth` of a phase's taps, and whether it has so many.
  Dim tap(const Dim& phase, const Dim& nth) const;
  Dim has_tap(const Dim& phase, const Dim& nth) const;
  // The farthest that an output reads back, in cells.
  int64_t halo() const { return (taps - 1) * dilation / stride; }
};

// The cells that hold the outputs of a contraction's window.
Dim first_cell(const Stage& contraction, size_t window);
Dim cell_count(const Stage& contraction, size_t window);

// Whether `fold_phases` applies: the last window is undilated, its taps are a multiple of its
// stride, and its stride is a larger multiple of `width`.
bool can_fold_phases(const Stage& contraction, int64_t width);

// The same contraction with a last stride of `width`: each run of `width` phases becomes a feature.
// A long kernel with one output channel then has as many features to share out as any other layer.
Stage fold_phases(const Stage& contraction, int64_t width);

}  // namespace fluorite
