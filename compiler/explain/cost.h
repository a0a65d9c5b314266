#pragma once

#include "compiler/sizes.h"

namespace fluorite {

// What a kernel's definition asks for. An algorithm may do less arithmetic, and a schedule may
// read an element more than once.
struct Cost {
  Dim flops;  // A function such as exp counts as one.
  Dim bytes;  // Read and written.
};

// Where a kernel has variants, the formulas are those of the one that runs at `sizes`.
Cost cost_of(const Kernel& kernel, const Program& program, const Sizes& sizes);

}  // namespace fluorite
