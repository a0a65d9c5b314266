#include "compiler/cli/profile.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <string_view>

namespace fluorite {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Stopwatch {
  std::map<std::string_view, KernelTime> times;
  Clock::time_point last = Clock::now();

  static void lap(void* user, const char* kernel) {
    Stopwatch& self = *static_cast<Stopwatch*>(user);
    const Seconds took = Clock::now() - self.last;
    KernelTime& time = self.times[kernel];
    time.seconds += took.count();
    ++time.launches;
    self.last = Clock::now();
  }
};

}  // namespace

Profile profile_kernels(loader::Context& context, std::span<const DLTensor> inputs,
                        double seconds) {
  std::map<std::string_view, KernelTime> least;
  for (const Clock::time_point start = Clock::now();;) {
    Stopwatch watch;
    context.run(inputs, {.user = &watch, .after_kernel = Stopwatch::lap});
    for (const auto& [kernel, time] : watch.times) {
      KernelTime& best = least.try_emplace(kernel, time).first->second;
      if (time.seconds < best.seconds) best = time;
    }
    if (Clock::now() - start >= Seconds(seconds)) break;
  }
  Profile profile;
  for (const auto& [kernel, time] : least) profile.emplace_back(time).kernel = kernel;
  std::ranges::stable_sort(profile, std::greater<>(), &KernelTime::seconds);
  return profile;
}

}  // namespace fluorite
