#pragma once

#include <filesystem>
#include <vector>

#include "compiler/tune/trial.h"

namespace fluorite::tune {

// A tuning file, and beside it a journal of every measurement. Both are on disk as soon as `add`
// returns, so a run that is killed loses at most the trial in progress.
class Ledger {
 public:
  // Reads both, if they exist. Only one ledger at a time may have a file.
  explicit Ledger(std::filesystem::path file);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  const Records& records() const { return records_; }
  const std::vector<Measurement>& journal() const { return journal_; }

  // The best confirmed time over the default's, or 1.
  double best_ratio(const Key& key) const;

  // For the next candidate.
  Bar bar(const Key& key) const;

  void add(const Measurement& measurement);

 private:
  std::filesystem::path file_, journal_file_;
  Records records_;
  std::vector<Measurement> journal_;
  std::map<Key, double> quietest_;  // The default's least time. Earlier runs had other settings.
  int descriptor_ = -1;
};

// One line for people: "rows=8 vectors=3: 1.07x, confirmed".
std::string describe(const Measurement& measurement);

}  // namespace fluorite::tune
