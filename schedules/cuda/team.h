#pragma once

#include "schedules/cuda/blocks.h"

namespace fluorite::cuda {

// A team of threads for each output of a reduce stage. Its members take turns at the terms, and
// then combine their results through shared memory, in a fixed order. The grid has one axis, of all
// the outputs.
struct Team final : Schedule {
  int members = kWarp;
  // Whether a warp spans teams, and not members, because the loads run along the outputs.
  bool interleaved = false;
  int unroll = 1;

  std::string_view name() const override { return "team"; }
  std::vector<Knob> knobs() const override {
    return {{"members", members}, {"interleaved", interleaved}, {"unroll", unroll}};
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// Takes every shape of a reduce stage, whose axes are in store order.
void add_teams(PieceList& pieces, const Stage& stage, Choices& choices);

}  // namespace fluorite::cuda
