#pragma once

#include <optional>
#include <vector>

#include "graph/fusion/refusal.h"
#include "ir/stage.h"

// When fusion pays. These bounds also keep kernels small, and so compile time linear in nodes.
namespace fluorite {

// Any reason not to compute `producer` in each of `consumers`, which are all the stages that read
// it.
std::optional<Refusal> against_inlining(const Stage& producer,
                                        const std::vector<const Stage*>& consumers);

// Whether computing it at every run beats keeping its result from load time.
bool worth_recomputing_constant(const Stage& producer);

// Any reason why the schedules could not run a fused stage as well as they could its parts.
std::optional<Refusal> against_scheduling(const Stage& fused);

// A consumer is copied into each stage of the producer that absorbs it.
inline constexpr size_t kMaxAbsorbingStages = 64;

}  // namespace fluorite
