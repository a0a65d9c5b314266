#pragma once

#include "ir/program.h"

namespace fluorite {

// A stage that stores a contraction's weight factor into a new buffer, in a layout that suits a
// schedule. It runs at load if the weights are constant, and in every run otherwise.
//
// The packed buffer is row-major over `extents`. At each of its points, `source` gives the
// contraction's axes that the weight depends on, and where `present` is false it holds zero.
Stage pack_weights(const Stage& contraction, const Shape& extents, const Index& source,
                   const Dim& present, Program& program);

// The contraction with its weight factor reading from the start of the packed buffer. Only the
// schedule that chose the layout can run it.
Stage with_packed_weights(Stage contraction, const Stage& packing);

}  // namespace fluorite
