#pragma once

#include <span>

#include "ir/stage.h"

// A contraction as matrix products: weights of rows x depth, times data of depth x columns that is
// never stored. A transposed convolution has a product for each phase, with that phase's own taps,
// so no inserted zero is multiplied.
namespace fluorite {

// The axis numbers of the result, a reduce stage whose factors are the data and the weight. There
// is a product for each group and phase. The batch and a cell along each window make up a column,
// and the two reduced axes make up the depth.
class MatrixAxes {
 public:
  static constexpr size_t kGroup = 0, kPhase = 1, kRow = 2, kBatch = 3;

  explicit MatrixAxes(const Stage& stage) : stage_(stage) {}

  size_t channel() const { return stage_.extents.size(); }
  size_t tap() const { return channel() + 1; }

  const Dim& rows() const { return stage_.extents[kRow]; }
  std::span<const Dim> columns() const { return std::span(stage_.extents).subspan(kBatch); }
  const Dim& channels() const { return stage_.sum().extents[0]; }
  int64_t taps() const { return stage_.sum().extents[1].constant().value_or(0); }

  // The part of the reduction's condition that depends only on the phase and the tap. It is
  // false where a phase lacks a tap.
  Dim has_tap() const;

 private:
  const Stage& stage_;
};

// Whether every window has a known number of taps, and not almost every phase is without one.
bool has_matrix_form(const Stage& contraction);

// Along the last `joined` windows, phases that all read the same inputs become rows of one product.
Stage matrix_form(const Stage& contraction, size_t joined, const Facts& facts);

}  // namespace fluorite
