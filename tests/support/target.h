#pragma once

#include <string_view>
#include <vector>

namespace fluorite::test {

enum class Target { kHost, kAvx2, kAvx512, kCuda };

// As `--target` spells it.
std::string_view flag(Target target);

bool runs_here(Target target);

// The simulator is too slow for large shapes.
bool is_simulated(Target target);

// Each instruction set of this architecture, and CUDA.
std::vector<Target> every_target();
std::vector<Target> host_and_cuda();

}  // namespace fluorite::test
