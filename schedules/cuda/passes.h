#pragma once

#include <Halide.h>

#include <memory>

// Lowering passes for what Halide's scheduling language cannot say about a CUDA kernel.
namespace fluorite::cuda {

using Pass = std::unique_ptr<Halide::Internal::IRMutator>;

// Halide keeps a Func in registers only if it is computed inside the loop over threads, where it
// could not span a barrier. This pass serves one that is computed per block, in Register memory,
// whose outermost stored dimension is the thread: each thread keeps just its own `elements`.
Pass private_array_pass(const Halide::Func& func, int elements);

// Moves a test out of the loops that cannot change it, even if it reads memory. Neither Halide nor
// LLVM does that for a GPU.
Pass hoist_tests_pass();

// Turns each division of an index by a kernel argument into a multiplication by a reciprocal that
// the host computes. A GPU has no instruction for integer division.
Pass reciprocal_pass();

// Halide launches a kernel for each update. This joins them, since they are independent, into one
// that gives each a range of blocks: or into as few as CUDA's limit on parameters allows. All must
// have the same number of threads.
Pass merge_launches_pass();

// The host cannot read the device's memory, and Halide's is_pure() does not mind a load.
bool reads_memory(const Halide::Expr& value);

}  // namespace fluorite::cuda
