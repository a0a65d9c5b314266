// Turns a launch's counters into a report, with a simple model of an H100.
#pragma once

#include "counters.h"
#include "launch.h"
#include "module.h"

namespace cudasim {

// How many blocks fit on one SM; 0 if the launch is impossible. `registers` is 0 if unknown.
u32 residentBlocks(u32 threads, u32 sharedBytes, u32 registers, const char** limit = nullptr);

// `resources` may be null. `destination` is "1" for text on stderr, or a file for JSON lines.
void reportProfile(const std::string& destination, const Launch& launch, const Counters& counters,
                   u64 blocksRun, const Resources* resources, double hostSeconds);

}  // namespace cudasim
