#pragma once

#include <string>
#include <vector>

#include "generators/grid.h"
#include "ir/program.h"

namespace fluorite {

struct TiledStage {
  Stage stage;
  Grid grid;  // What its axes mean is up to the schedule.
};

// What one Halide pipeline computes, with all that is particular to its place in a model erased, so
// that like layers share code. Buffer k is the k-th buffer argument, and 0 is the one written.
// Symbol k is the k-th integer argument.
struct Routine {
  std::vector<TiledStage> parts;
  std::vector<DType> buffer_types;
  size_t argument_count = 0;
};

// A routine, and what to pass it.
struct BoundRoutine {
  Routine routine;
  std::vector<BufferId> buffers;
  std::vector<Dim> arguments;
};

// Turns every symbolic extent, stride, offset and condition of `parts`, which write one buffer,
// into an argument.
BoundRoutine abstract_routine(const std::vector<TiledStage>& parts, const Program& program);

// Equal only for routines that compute the same.
std::string to_string(const Routine& routine);

}  // namespace fluorite
