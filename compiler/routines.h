#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/plan.h"

namespace fluorite {

struct CompiledRoutine {
  std::string object;  // The contents of an object file.
  int64_t scratch_bytes = 0;
  std::map<std::string, std::string> listings;
};

// By symbol.
using CompiledRoutines = std::map<std::string, CompiledRoutine>;

// What --emit takes. Each is also its files' extension.
std::vector<std::string> listing_names();

// The name of the C function that `call` calls. Calls that can share code get the same one.
std::string routine_symbol(const Call& call, const Machine& machine);

// Compiles each distinct routine that is not in the cache, in a worker process of its own: Halide's
// output then depends on nothing that was compiled before, and LLVM cannot take this process down.
CompiledRoutines compile_routines(const Plan& plan, const std::vector<std::string>& listings);

}  // namespace fluorite
