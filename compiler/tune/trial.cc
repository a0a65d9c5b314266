#include "compiler/tune/trial.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>

#include "compiler/tune/child.h"
#include "compiler/tune/duel.h"

namespace fluorite::tune {
namespace {

constexpr unsigned kTimeLimitSeconds = 120;
constexpr double kGlanceSeconds = 0.04, kConfirmingSeconds = 0.25;
// Ratios nearer to 1 than this are taken for noise.
constexpr double kNoise = 0.02;

Measurement measure_here(const Trial& trial, const Bar& bar, int threads) {
  const auto duel = [&](const InputShapes& shapes, double seconds) {
    return Duel(trial.baseline, trial.candidate, shapes, threads).time(seconds);
  };
  const auto record = [&](const Duel::Times& times) {
    return Record{.knobs = trial.knobs,
                  .default_seconds = times.baseline,
                  .seconds = times.baseline * times.ratio};
  };
  const Duel::Times glance = duel(trial.shapes.front(), kGlanceSeconds);
  if (glance.ratio >= std::min(bar.ratio, 1 - kNoise))
    return {.key = trial.key, .record = record(glance)};

  // Of many glances, the best is partly luck. The order of loading decides where large weights
  // lie, and can favour one side every time, so now the candidate goes first.
  const Duel::Times turned =
      Duel(trial.candidate, trial.baseline, trial.shapes.front(), threads).time(kConfirmingSeconds);
  const Duel::Times again = {.baseline = turned.baseline * turned.ratio, .ratio = 1 / turned.ratio};
  const bool holds_in_quiet =
      turned.ratio_of_best > 1 &&
      turned.baseline < std::min(bar.seconds, glance.baseline) * (1 + kNoise);
  const auto holds_at = [&](const InputShapes& shapes) {
    return duel(shapes, kConfirmingSeconds / 2).ratio < 1 + kNoise;
  };
  return {.key = trial.key,
          .record = record(again),
          .confirmed = again.ratio < std::min(bar.ratio, 1 - kNoise) && holds_in_quiet &&
                       std::all_of(trial.shapes.begin() + 1, trial.shapes.end(), holds_at)};
}

std::string cpu_name() {
  const std::regex wanted(R"((vendor_id|cpu family|model|CPU implementer|CPU part)\s*: (.*))");
  std::ifstream info("/proc/cpuinfo");
  std::string name;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (std::smatch parts; std::regex_match(line, parts, wanted))
      name += (name.empty() ? "" : "-") + parts[2].str();
  }
  return name;
}

std::string gpu_name() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return "";
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto get_name =
      reinterpret_cast<int (*)(char*, int, int)>(dlsym(driver, "cuDeviceGetName"));
  std::array<char, 256> name{};
  return start(0) == 0 && get_name(name.data(), name.size(), 0) == 0 ? name.data() : "";
}

}  // namespace

Measurement measure(const Trial& trial, const Bar& bar, int threads) {
  const auto work = [&] { return nlohmann::json(measure_here(trial, bar, threads)).dump(); };
  const Child::Outcome outcome = Child(work, kTimeLimitSeconds).wait();
  if (outcome.succeeded) return nlohmann::json::parse(outcome.text);
  return {.key = trial.key, .record = {.knobs = trial.knobs}, .failure = outcome.text};
}

std::optional<std::string> device_name(const std::string& target) {
  if (target != "cuda") return cpu_name();
  // A process that has started the driver cannot fork one that uses it.
  const Child::Outcome outcome = Child(gpu_name, kTimeLimitSeconds).wait();
  return outcome.succeeded && !outcome.text.empty() ? std::optional(outcome.text) : std::nullopt;
}

}  // namespace fluorite::tune
