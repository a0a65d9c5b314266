#pragma once

#include "schedules/schedule.h"

namespace fluorite {

// Runs an irregular stage, which keeps its state in its output. On the CPU a task takes each step
// for a whole row of its tile, so that one point need not wait for another. On CUDA each point is a
// thread.
struct Steps final : Schedule {
  Device device = Device::kCpu;
  int lanes = 1;           // On the CPU.
  bool is_atomic = false;  // On CUDA: points may collide.

  std::string_view name() const override { return is_atomic ? "atomic_steps" : "steps"; }
  std::vector<Knob> knobs() const override { return {{"lanes", lanes}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Takes the stage as it is, with no algorithm.
Call steps_call(const Stage& stage, const Program& program, const Machine& machine);

// The stages of the algorithm that suits the machine, to launch in order.
std::vector<Stage> irregular_algorithm(const Stage& stage, Program& program,
                                       const Machine& machine);

}  // namespace fluorite
