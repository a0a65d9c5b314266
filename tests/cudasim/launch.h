// Running a kernel.
#pragma once

#include "kernel.h"

namespace cudasim {

class Counters;

struct Launch {
  const Kernel* kernel;
  Dim3 grid, block;
  u32 dynamicSharedBytes;
  std::vector<u8> arguments;

  u32 sharedBytes() const { return kernel->staticSharedBytes + dynamicSharedBytes; }
  u32 warpsPerBlock() const { return divideUp(block.count(), 32); }
};

// Runs the grid, or a sample of it, and returns the number of blocks run. Adds to `totals` unless
// that is null. Throws the fault of the lowest-numbered block that had one.
u64 execute(const Launch& launch, const Settings& settings, Counters* totals);

}  // namespace cudasim
