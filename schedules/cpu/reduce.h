#pragma once

#include "schedules/schedule.h"

namespace fluorite::cpu {

// Vectors along the last reduced axis, whose lanes are combined at the end. With one lane it suits
// any reduce stage.
struct ReduceRows final : Schedule {
  int lanes = 1;

  std::string_view name() const override { return "reduce_rows"; }
  std::vector<Knob> knobs() const override { return {{"lanes", lanes}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Vectors along the last axis of the output. Each term is added to a run of results in cache, so
// memory is read in order. A tile is at most `run` long.
struct ReduceColumns final : Schedule {
  int lanes = 1;
  int run = 1;

  std::string_view name() const override { return "reduce_columns"; }
  std::vector<Knob> knobs() const override { return {{"lanes", lanes}, {"run", run}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Calls that between them run a reduce stage at every shape.
std::vector<Call> reduce_calls(const Stage& stage, const Program& program, const Machine& machine,
                               Choices& choices);

// How many terms one of those calls can sum accurately.
int64_t most_terms(const Stage& stage, const Program& program, const Machine& machine,
                   Choices& choices);

}  // namespace fluorite::cpu
