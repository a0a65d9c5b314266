#pragma once

// The discrete Fourier transform, as matrix products.

#include "graph/op_view.h"

namespace fluorite {

// Many signals of one length. The axes of `value` are the part (real, then imaginary), the position
// along a signal, and `others`.
struct Signals {
  Scalar value;
  int64_t parts = 2;
  Dim length;
  Shape others;
};

enum class Direction : uint8_t { kForward, kInverse };

// Not scaled. Its axes are as the signals', with `parts` parts and at least the first `bins` bins.
Array fourier_transform(const OpView& op, Signals signals, Direction direction, int64_t parts,
                        const Dim& bins);

}  // namespace fluorite
