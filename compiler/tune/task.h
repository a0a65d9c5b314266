#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/tune/samples.h"
#include "compiler/tune/search.h"
#include "compiler/tune/trial.h"
#include "schedules/machine.h"

namespace fluorite::tune {

// What all of a model's tasks share.
struct Setup {
  Machine machine;
  std::string device;
  // How many share a run. There are several for a bundle, which may run anywhere.
  std::vector<int64_t> thread_counts;
  unsigned autoscheduler_seconds = 0;  // For each of their candidates. With none, there are none.
};

// One kernel at one bucket of sizes. It stands for all of a model's kernels that have its key.
struct Task {
  Key key;
  std::string name;  // Of the value that it writes.
  int64_t uses = 0;  // How many kernels, over all samples, it stands for.
  // The kernel alone, with its extents as symbolic as in the model, and so with the same code.
  Program program;
  Setup setup;
  std::vector<InputShapes> shapes;  // As in Trial.

  // Its behaviour is the routines that run at the sample, and their arguments.
  Candidate explore(const Knobs& wanted) const;
  // Those of Halide's autoschedulers, with the sample as their estimate.
  std::vector<Knobs> autoscheduled_candidates() const;
  // Writes a library that runs the kernel with those knobs.
  void build(const Knobs& knobs, const std::filesystem::path& folder) const;
};

// Leaves out kernels that run at load, that are empty, or whose shapes no sample can give because
// they depend on data or on a branch.
std::vector<Task> find_tasks(const Program& fused, const Setup& setup,
                             const std::vector<Sizes>& samples);

// Builds each in a child process, all at once. Gives why each failed, or nothing.
std::vector<std::string> build_all(const Task& task, const std::vector<Trial>& trials);

}  // namespace fluorite::tune
