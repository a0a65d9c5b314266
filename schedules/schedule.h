#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generators/routine.h"
#include "schedules/choices.h"
#include "schedules/machine.h"

namespace fluorite {

struct Autoscheduled;
class PipelineBuilder;

struct Knob {
  std::string name;
  int64_t value = 0;
};

// How a routine runs. It is plain data: its name and knobs say all there is to it.
class Schedule {
 public:
  virtual ~Schedule() = default;

  virtual std::string_view name() const = 0;
  virtual std::vector<Knob> knobs() const = 0;
  // Defines and schedules the Funcs that store the routine's output.
  virtual void define(const Routine& routine, PipelineBuilder& pipeline) const = 0;
};

// "transpose(rows=16, lanes=16)"
std::string to_string(const Schedule& schedule);

// The runtime's thread count. Tiles may depend on it; the order of a sum never does.
inline constexpr int kThreadsSymbol = -1;
inline Dim thread_count() { return Dim::symbol(kThreadsSymbol, "threads"); }

// One pipeline's share of a launch.
struct Call {
  BoundRoutine bound;
  std::shared_ptr<const Schedule> schedule;
  Dim when;  // False at shapes that are empty, or that another call of the launch serves.
  Dim tasks;
  Dim cost;  // Roughly, nanoseconds on one core.
};

struct Launch {
  Kernel kernel;
  std::vector<Call> calls;
  // Autoschedulers' pipelines. If one succeeds, the rest and the calls are skipped.
  std::vector<std::shared_ptr<const Autoscheduled>> attempts;

  // All that it reads or writes.
  std::set<BufferId> buffers() const;
};

struct ScheduledProgram {
  Program program;  // Its kernels have moved into `launches`.
  std::vector<Launch> launches;

  std::span<const Launch> launches_in(BlockId block) const;
};

// The name under which every algorithm and schedule but the plain one can be disabled.
inline constexpr std::string_view kFastSchedules = "schedules";

// Gives the launches of one kernel, in order, with the kernel's own last. It picks an algorithm and
// a schedule for every stage. An algorithm may add launches and buffers, such as to pack weights.
using KernelScheduler = std::vector<Launch>(const Kernel& kernel, Program& program,
                                            const Machine& machine, Choices& choices);

KernelScheduler& scheduler_for(const Machine& machine);

using ScheduleKernel = std::function<std::vector<Launch>(const Kernel&, Program&)>;
ScheduledProgram schedule(Program program, const ScheduleKernel& schedule_kernel);

// The value of `dim` at the shapes that the user calls typical, or at moderate ones. Axes count as
// 0.
int64_t typical_value(const Dim& dim, const Program& program);

// The same, but only if the user gave a typical value for each of its symbols.
std::optional<int64_t> hinted_value(const Dim& dim, const Program& program);

// A gather or reduce stage with its axes merged, and sorted so that the last has the least stride
// in the output. It has at least one.
Stage in_store_order(const Stage& stage, const Program& program);

// Whether `load` is contiguous along `axis`, and so scattered along the stage's last.
bool runs_across(const Scalar& load, size_t axis, size_t last);

// The axis along which most of the loads that do not follow the output are contiguous.
std::optional<size_t> crossing_axis(const Stage& stage);

// The stage where nothing broadcasts that only might, and then the rest, if there is any.
std::vector<Stage> broadcast_variants(const Stage& stage, const Program& program);

}  // namespace fluorite
