#pragma once

#include <cstdint>
#include <string>

#include "compiler/plan.h"

namespace fluorite {

struct HostSettings {
  std::string name;
  std::string entry;
  uint64_t weights_fingerprint = 0;
  int64_t scratch_bytes = 0;
};

// The C that fulfils runtime/plan.h: shape arithmetic, guards, arena offsets and launches.
std::string host_code(const Plan& plan, const HostSettings& settings);

}  // namespace fluorite
