#include "compiler/tune/tuner.h"

#include <fmt/format.h>

#include <chrono>
#include <list>

#include "compiler/files.h"
#include "compiler/processes.h"
#include "compiler/tune/ledger.h"
#include "compiler/tune/proposals.h"
#include "ir/error.h"

namespace fluorite::tune {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// One task's search.
struct Campaign {
  explicit Campaign(const Task& task) : task(task), proposals(task) {}

  void note(const Measurement& measurement) {
    const bool worked = measurement.failure.empty();
    proposals.report(measurement.record.knobs,
                     worked ? std::optional(measurement.record.ratio()) : std::nullopt);
    if (measurement.record.knobs != proposals.defaults()) ++trials;
  }

  double seconds_in_a_run() const { return default_seconds * static_cast<double>(task.uses); }

  const Task& task;
  Proposals proposals;
  TemporaryFolder folder;
  double default_seconds = 0, spent = 0;
  size_t trials = 0;
  bool is_exhausted = false;
};

class Tuner {
 public:
  Tuner(const Budget& budget, const std::filesystem::path& file) : budget_(budget), ledger_(file) {}

  bool has_time() const { return seconds_since(start_) < budget_.seconds; }

  // Times the default, which gives the task its share.
  void begin(const Task& task) {
    Campaign& campaign = campaigns_.emplace_back(task);
    for (const Measurement& earlier : ledger_.journal()) {
      if (earlier.key == task.key) campaign.note(earlier);
    }
    const Trial trial = trial_of(campaign, campaign.proposals.defaults(), "default");
    task.build(trial.knobs, trial.baseline);
    const Measurement measurement = measure(trial, Bar(), budget_.threads);
    if (!measurement.failure.empty()) {
      throw Error(
          fmt::format("the kernel for '{}'", task.name),
          {.cause = fmt::format("its default schedule could not be timed: {}", measurement.failure),
           .remedy = "tune with smaller samples, for a target that this machine runs"});
    }
    campaign.default_seconds = measurement.record.default_seconds;
  }

  // Gives a turn to the task that has had the least for its share. False if none wants one.
  bool step() {
    Campaign* next = nullptr;
    const auto priority = [](const Campaign& one) {
      return (one.spent + kLeastTurnSeconds) / one.seconds_in_a_run();
    };
    for (Campaign& campaign : campaigns_) {
      if (campaign.is_exhausted || campaign.trials >= budget_.trials) continue;
      if (!next || priority(campaign) < priority(*next)) next = &campaign;
    }
    if (next) take_turn(*next);
    return next != nullptr;
  }

  std::string table() const {
    constexpr std::string_view kRow = "{:>12}{:>12}{:>10}{:>6}{:>8}  {}\n";
    const auto row = [&](double before, double after, auto uses, size_t trials,
                         const std::string& name) {
      return fmt::format(fmt::runtime(kRow), fmt::format("{:.1f}", before * 1e6),
                         fmt::format("{:.1f}", after * 1e6), fmt::format("{:.2f}x", before / after),
                         uses, trials, name);
    };
    std::string text = fmt::format(fmt::runtime(kRow), "before, µs", "after, µs", "speed-up",
                                   "uses", "trials", "kernel");
    double before = 0, after = 0;
    size_t trials = 0;
    for (const Campaign& one : campaigns_) {
      const double ratio = ledger_.best_ratio(one.task.key);
      text += row(one.default_seconds, one.default_seconds * ratio, one.task.uses, one.trials,
                  fmt::format("{}, from {} points", one.task.name, one.task.key.bucket));
      before += one.seconds_in_a_run();
      after += one.seconds_in_a_run() * ratio;
      trials += one.trials;
    }
    return campaigns_.empty() ? text : text + row(before, after, "", trials, "all");
  }

 private:
  static constexpr double kLeastTurnSeconds = 0.1;

  static Trial trial_of(const Campaign& campaign, const Knobs& knobs, const std::string& folder) {
    return {.key = campaign.task.key,
            .knobs = knobs,
            .baseline = campaign.folder / "default",
            .candidate = campaign.folder / folder,
            .shapes = campaign.task.shapes};
  }

  // Candidates are built side by side, and measured one at a time on a quiet machine.
  void take_turn(Campaign& campaign) {
    constexpr size_t kMostAtOnce = 8;  // More would be chosen on too little evidence.
    const auto start = std::chrono::steady_clock::now();
    std::vector<Trial> trials;
    while (trials.size() < std::min({cpu_count(), kMostAtOnce, budget_.trials - campaign.trials})) {
      const std::optional<Knobs> knobs = campaign.proposals.next();
      if (!knobs) break;
      trials.push_back(trial_of(campaign, *knobs, std::to_string(trials.size())));
    }
    campaign.is_exhausted = trials.empty();

    const std::vector<std::string> failures = build_all(campaign.task, trials);
    for (size_t k = 0; k < trials.size(); ++k) {
      const Key& key = trials[k].key;
      const Measurement measurement =
          failures[k].empty()
              ? measure(trials[k], ledger_.bar(key), budget_.threads)
              : Measurement{
                    .key = key, .record = {.knobs = trials[k].knobs}, .failure = failures[k]};
      ledger_.add(measurement);
      campaign.note(measurement);
      fmt::println(stderr, "[{:.0f}/{:.0f} s] {}: {}", seconds_since(start_), budget_.seconds,
                   campaign.task.name, describe(measurement));
    }
    campaign.spent += seconds_since(start);
  }

  Budget budget_;
  Ledger ledger_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::list<Campaign> campaigns_;
};

}  // namespace

std::string tune_here(const std::vector<Task>& tasks, const Budget& budget,
                      const std::filesystem::path& file) {
  Tuner tuner(budget, file);
  size_t begun = 0;
  while (begun < tasks.size() && tuner.has_time()) tuner.begin(tasks[begun++]);
  while (tuner.has_time() && tuner.step()) {
  }
  if (begun == tasks.size()) return tuner.table();
  return tuner.table() +
         fmt::format("The time ran out before {} more kernels were timed.\n", tasks.size() - begun);
}

}  // namespace fluorite::tune
