#pragma once

#include <Halide.h>

#include <memory>
#include <string>
#include <vector>

#include "generators/translator.h"
#include "schedules/schedule.h"

namespace fluorite {

struct RoutineModule {
  Halide::Module module;
  int64_t scratch_bytes = 0;
};

// What a schedule defines its Funcs in. The result is the C function
//
//   int NAME(void* worker, int32_t task, halide_buffer_t* inputs..., int64_t arguments...,
//            halide_buffer_t* output);
//
// On the CPU it does one task, on one thread, and `worker` is that thread's scratch. On CUDA it
// launches all of the work.
class PipelineBuilder {
 public:
  PipelineBuilder(const Routine& routine, const Machine& machine);

  const Machine& machine() const { return machine_; }
  Translator& translator() { return translator_; }
  Halide::Expr task() const { return task_; }

  // A float that LLVM knows nothing of. It takes a relaxed sum to be finite, and would drop an
  // epilogue's tests for NaN.
  Halide::Expr opaque(const Halide::Expr& value) const;

  // Runs after Halide's own lowering.
  void add_pass(std::unique_ptr<Halide::Internal::IRMutator> pass);

  RoutineModule lower(const std::string& name) &&;

 private:
  Machine machine_;
  Translator translator_;
  Halide::Param<int32_t> task_{"task"};
  std::vector<std::unique_ptr<Halide::Internal::IRMutator>> passes_;
};

// Says that `func` is computed at one value at a time of each argument from `first` on. Halide
// loses sight of that behind a guard, and would then size its memory at run time. Nothing checks
// this, so pass only plain loop variables for those arguments: other bounds may be loose.
void bound_outer_extents(Halide::Func func, size_t first);

// A Func of `extent` elements along its first argument, to be filled by scattering updates and read
// at computed positions. Its other arguments only tie it to the loops that it is computed in.
class Scratch {
 public:
  Scratch(const std::string& name, Halide::Type type, int64_t extent, size_t outer_loops = 0);

  Halide::FuncRef operator()(const Halide::Expr& position, Point outer = {}) const;

  Halide::Func func;
  Point outer_vars;  // Its other arguments, for use in updates.

 private:
  int extent_;
};

// For scheduling. Its stores are known not to collide.
Halide::Stage last_update(Halide::Func func);

// Halide's integer literals are ints.
inline int narrow(int64_t value) { return static_cast<int>(value); }

inline Halide::Expr ceil_div(const Halide::Expr& a, int positive) {
  return (a + positive - 1) / positive;
}

// Whether 0 <= index < extent, by one unsigned comparison.
Halide::Expr is_below(const Halide::Expr& index, const Halide::Expr& extent);

}  // namespace fluorite
