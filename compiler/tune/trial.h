#pragma once

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "compiler/tune/records.h"

// Measuring one candidate. It needs no compiler, so a bundle's runner is built from it too.
namespace fluorite::tune {

// The shape of each input of a library.
using InputShapes = std::vector<std::vector<int64_t>>;

struct Trial {
  Key key;
  Knobs knobs;
  std::filesystem::path baseline, candidate;  // Folders of libraries with the same inputs.
  // The sample, and then others in its bucket at which a winner must not lose.
  std::vector<InputShapes> shapes;
};

struct Measurement {
  Key key;
  Record record;
  std::string failure;  // If there is one, the record has no times.
  // Measured a second time, it was faster than the default beyond noise, and slower at no shape.
  bool confirmed = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, key, knobs, baseline, candidate, shapes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, key, record, failure, confirmed)

// What a winner must stay under.
struct Bar {
  double ratio = 0;  // To the default's time in the same turns.
  // The default's time when the machine was quietest. A busy machine favours other schedules.
  double seconds = HUGE_VAL;
};

// Checks the candidate's outputs against the baseline's, and times the two in turns. If it seems to
// pass the bar, it tries to confirm that. All this happens in a child process, so a crash or a hang
// is only a failure.
Measurement measure(const Trial& trial, const Bar& bar, int threads);

// The name of this machine's CPU, or for the target "cuda" of its first GPU, if it has one.
std::optional<std::string> device_name(const std::string& target);

}  // namespace fluorite::tune
