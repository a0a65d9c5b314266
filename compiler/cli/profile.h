#pragma once

#include <span>
#include <string>
#include <vector>

#include "loader/model.h"

namespace fluorite {

// In one run.
struct KernelTime {
  std::string kernel;
  double seconds = 0;
  size_t launches = 0;
};

// Slowest first.
using Profile = std::vector<KernelTime>;

// Repeats a run for about `seconds`, and gives each kernel's least time. That includes the host's
// work since the kernel before it.
Profile profile_kernels(loader::Context& context, std::span<const DLTensor> inputs, double seconds);

}  // namespace fluorite
