#include "compiler/tune/proposals.h"

#include "schedules/autoschedulers/attempt.h"

namespace fluorite::tune {

Proposals::Proposals(const Task& task)
    : search_([&task](const Knobs& wanted) { return task.explore(wanted); }),
      autoscheduled_(task.autoscheduled_candidates()) {}

std::optional<Knobs> Proposals::next() {
  constexpr size_t kTurnsForEachAutoscheduled = 40;
  if (++turns_ % kTurnsForEachAutoscheduled != 0 || autoscheduled_.empty()) {
    if (std::optional<Knobs> own = search_.next()) return own;
  }
  if (autoscheduled_.empty()) return std::nullopt;
  Knobs knobs = autoscheduled_.front();
  autoscheduled_.erase(autoscheduled_.begin());
  return knobs;
}

void Proposals::report(const Knobs& knobs, std::optional<double> ratio) {
  if (names_autoscheduler(knobs)) {
    std::erase(autoscheduled_, knobs);
  } else {
    search_.report(knobs, ratio);
  }
}

}  // namespace fluorite::tune
