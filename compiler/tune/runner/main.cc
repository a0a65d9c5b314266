// A bundle's `run`: measures its candidates on a machine that has no compiler.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "compiler/files.h"
#include "compiler/tune/ledger.h"
#include "ir/error.h"

namespace fluorite::tune {
namespace {

struct Arguments {
  size_t shard = 0, shards = 1;
  int threads = 0;
};

void run_shard(const Arguments& arguments) {
  const std::filesystem::path bundle = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::vector<Trial> trials = nlohmann::json::parse(read_file(bundle / "trials.json"));
  if (arguments.shard >= arguments.shards) {
    throw Error("--shard", {.cause = "it is not below --shards", .remedy = "count shards from 0"});
  }
  const std::optional<std::string> device =
      device_name(trials.empty() ? "" : trials.front().key.target);
  if (!device) {
    throw Error("this bundle", {.cause = "it is for CUDA, and this machine has no GPU or no driver",
                                .remedy = "run it on a machine that has both"});
  }

  Ledger ledger(bundle / fmt::format("results-{}.json", arguments.shard));
  for (size_t number = arguments.shard; number < trials.size(); number += arguments.shards) {
    Trial trial = trials[number];
    trial.key.device = *device;
    trial.baseline = bundle / trial.baseline;
    trial.candidate = bundle / trial.candidate;
    const auto is_it = [&](const Measurement& done) {
      return done.key == trial.key && done.record.knobs == trial.knobs;
    };
    if (std::ranges::any_of(ledger.journal(), is_it)) continue;
    ledger.add(measure(trial, ledger.bar(trial.key), arguments.threads));
    fmt::println(stderr, "[{}/{}] {}", number + 1, trials.size(),
                 describe(ledger.journal().back()));
  }
}

}  // namespace
}  // namespace fluorite::tune

int main(int argc, char** argv) try {
  fluorite::tune::Arguments arguments;
  CLI::App app("Measures this bundle's candidates, and writes results-SHARD.json beside them.");
  app.add_option("--shard", arguments.shard, "Which share to measure, from 0");
  app.add_option("--shards", arguments.shards, "How many shares there are");
  app.add_option("--threads", arguments.threads,
                 "How many threads share a run (default: one per CPU)");
  CLI11_PARSE(app, argc, argv);
  fluorite::tune::run_shard(arguments);
  return 0;
} catch (const std::exception& error) {
  fmt::println(stderr, "error: {}", error.what());
  return 1;
}
