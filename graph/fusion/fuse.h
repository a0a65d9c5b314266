#pragma once

#include <map>
#include <string_view>

#include "graph/fusion/refusal.h"
#include "ir/program.h"

namespace fluorite {

// The name under which joining kernels can be disabled.
inline constexpr std::string_view kFusion = "fusion";

enum class Joining : uint8_t { kOn, kOff };

// For each buffer that one kernel still writes and another reads.
using Refusals = std::map<BufferId, Refusal>;

struct Fused {
  Program program;
  Refusals refusals;
};

// Drops kernels that no output needs, moves those that depend only on constants to load time, and
// joins the rest wherever that saves a pass over memory without repeating much work.
//
// Only kernels of one block are joined.
//
// Expects one kernel per buffer, as lowering gives. Takes time linear in the number of kernels.
Fused fuse(Program program, Joining joining);

inline std::string to_string(const Fused& fused) { return to_string(fused.program); }

}  // namespace fluorite
