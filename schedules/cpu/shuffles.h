#pragma once

#include <Halide.h>

#include <memory>

namespace fluorite::cpu {

// A lowering pass that spells out each interleave of 2^k vectors as k rounds of two-vector
// shuffles, which are one instruction each. Left to Halide, it becomes shuffles of ever wider
// vectors, and LLVM takes those apart element by element.
std::unique_ptr<Halide::Internal::IRMutator> shuffle_network_pass();

}  // namespace fluorite::cpu
