#include "compiler/tune/apply.h"

#include <fmt/format.h>

#include "compiler/tune/trial.h"

namespace fluorite::tune {

AppliedRecords::AppliedRecords(const std::filesystem::path& file, const Machine& machine) {
  if (file.empty()) return;
  const Records records = read_records(file);
  std::vector<std::pair<Key, Record>> sorted(records.begin(), records.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) {
    return entry.second.seconds - entry.second.default_seconds;
  });

  // Other targets are compiled for a machine that is not this one.
  const std::optional<std::string> host =
      machine.name == "host" ? device_name(machine.name) : std::nullopt;
  for (const auto& [key, record] : sorted) {
    TunedKnobs tuned{.kernel = key.kernel, .bucket = key.bucket, .knobs = record.knobs};
    const bool suits = key.target == machine.name && key.device == host.value_or(key.device);
    if (!suits)
      tuned.objection = fmt::format("it is for the target {} on {}", key.target, key.device);
    (suits ? usable_ : foreign_).push_back(std::move(tuned));
  }
}

void AppliedRecords::report_unused() const {
  for (const std::vector<TunedKnobs>* list : {&usable_, &foreign_}) {
    for (const TunedKnobs& tuned : *list) {
      if (tuned.objection.empty()) continue;
      fmt::println(stderr, "note: unused tuning record for {}, from {} points: {}", tuned.kernel,
                   tuned.bucket, tuned.objection);
    }
  }
}

}  // namespace fluorite::tune
