#pragma once

#include "schedules/schedule.h"

namespace fluorite::cpu {

// Vectors along the last axis, the final one masked. It suits any gather stage.
struct Stream final : Schedule {
  int lanes = 1;

  std::string_view name() const override { return "stream"; }
  std::vector<Knob> knobs() const override { return {{"lanes", lanes}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Vectors along the last axis but one, with the last, short and constant, unrolled. Accesses that
// step over the short axis become whole vectors and shuffles. Needs one whole vector.
struct Interleave final : Schedule {
  int lanes = 1;

  std::string_view name() const override { return "interleave"; }
  std::vector<Knob> knobs() const override { return {{"lanes", lanes}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Square tiles over the last two axes. Loads that run along the last but one are transposed in
// registers. Needs one whole tile.
struct Transpose final : Schedule {
  int side = 1;
  int run = 1;  // So many tiles are taken along the loads before the next along the stores.

  std::string_view name() const override { return "transpose"; }
  std::vector<Knob> knobs() const override { return {{"side", side}, {"run", run}}; }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Calls that between them run a gather stage at every shape.
std::vector<Call> gather_calls(const Stage& stage, const Program& program, const Machine& machine,
                               Choices& choices);

}  // namespace fluorite::cpu
