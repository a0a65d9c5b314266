#pragma once

#include <optional>
#include <vector>

#include "compiler/tune/search.h"
#include "compiler/tune/task.h"

namespace fluorite::tune {

// A task's candidates in the order to try them: those of a search of its own schedules, with now
// and then one of an autoscheduler's, which take longer to build and seldom win.
class Proposals {
 public:
  explicit Proposals(const Task& task);

  const Knobs& defaults() const { return search_.defaults(); }

  // As in Search.
  std::optional<Knobs> next();
  void report(const Knobs& knobs, std::optional<double> ratio);

 private:
  Search search_;
  std::vector<Knobs> autoscheduled_;  // Yet to be proposed.
  size_t turns_ = 0;
};

}  // namespace fluorite::tune
