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
std::string routine_symbol(const Autoscheduled& attempt, const Machine& machine);

// "the kernel for 'y'"
std::string subject_of(const Launch& launch, const Program& program);

// Why a kernel has no attempt.
struct Objection {
  std::string subject, cause;
};

// Runs the autoscheduler of each attempt, in a process of its own and for at most `seconds`, and
// leaves what it makes in the cache.
std::vector<Objection> drop_failed_attempts(Plan& plan, unsigned seconds);

// Compiles each distinct routine that is not in the cache, in a worker process of its own: Halide's
// output then depends on nothing that was compiled before, and LLVM cannot take this process down.
CompiledRoutines compile_routines(const Plan& plan, const std::vector<std::string>& listings);

}  // namespace fluorite
