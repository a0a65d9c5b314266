#include "support/target.h"

#include "support/cuda_driver.h"

namespace fluorite::test {

std::string_view flag(Target target) {
  constexpr std::string_view kFlags[] = {"host", "x86-64-v3", "x86-64-v4", "cuda"};
  return kFlags[static_cast<int>(target)];
}

bool runs_here(Target target) {
#ifdef __x86_64__
  if (target == Target::kAvx2) return __builtin_cpu_supports("x86-64-v3");
  if (target == Target::kAvx512) return __builtin_cpu_supports("x86-64-v4");
#endif
  return target == Target::kHost || target == Target::kCuda;
}

bool is_simulated(Target target) {
  return target == Target::kCuda && CudaDriver::get().is_simulator();
}

std::vector<Target> every_target() {
#ifdef __x86_64__
  return {Target::kAvx2, Target::kAvx512, Target::kCuda};
#else
  return host_and_cuda();
#endif
}

std::vector<Target> host_and_cuda() { return {Target::kHost, Target::kCuda}; }

}  // namespace fluorite::test
