#pragma once

#include <filesystem>
#include <vector>

#include "schedules/tuned.h"

namespace fluorite::tune {

// A tuning file's records, for one compile.
class AppliedRecords {
 public:
  // An empty path has none.
  AppliedRecords(const std::filesystem::path& file, const Machine& machine);

  // Those that suit the machine, the greatest savings first.
  std::vector<TunedKnobs>& usable() { return usable_; }

  // After scheduling, prints each record that no kernel took, and why.
  void report_unused() const;

 private:
  std::vector<TunedKnobs> usable_, foreign_;
};

}  // namespace fluorite::tune
