#include <fmt/format.h>

#include <cmath>
#include <memory>
#include <regex>

#include "compiler/cli/build_options.h"
#include "compiler/cli/commands.h"
#include "compiler/processes.h"
#include "compiler/tune/bundle.h"
#include "compiler/tune/tuner.h"
#include "ir/error.h"

namespace fluorite {
namespace {

constexpr size_t kBundledCandidates = 50;
constexpr double kAutoschedulerShare = 0.05;

struct TuneArguments {
  Options options;
  std::filesystem::path output, bundle;
  std::vector<std::string> samples;
  std::optional<size_t> trials;
  std::optional<unsigned> scheduler_seconds;
  tune::Budget budget;
};

std::map<std::string, int64_t> parse_sample(const std::string& text) {
  static const std::regex kEntry(R"(\s*(.+?)\s*=\s*(\d{1,9})\s*(?:,|$))");
  std::map<std::string, int64_t> extents;
  for (auto next = text.begin(); next != text.end();) {
    std::smatch parts;
    if (!std::regex_search(next, text.end(), parts, kEntry,
                           std::regex_constants::match_continuous)) {
      throw Error("--sample " + text, {.cause = "this is not a list of NAME=EXTENT",
                                       .remedy = "write, for instance, --sample N=1,H=224,W=224"});
    }
    extents[parts[1]] = std::stoll(parts[2]);
    next = parts[0].second;
  }
  return extents;
}

tune::Setup setup_for(const TuneArguments& arguments, const std::string& device) {
  tune::Setup setup{.machine = machine_named(arguments.options.target),
                    .device = device,
                    .thread_counts = {arguments.budget.threads}};
  if (arguments.budget.threads <= 0) setup.thread_counts = {static_cast<int64_t>(cpu_count())};
  if (!arguments.bundle.empty()) setup.thread_counts = {1, 2, setup.machine.processors};
  // Half of what `compile` allows, so that it can repeat the search on a slower day.
  const double longest = Options().scheduler_seconds / 2.0;
  setup.autoscheduler_seconds = arguments.scheduler_seconds.value_or(
      std::ceil(std::min(arguments.budget.seconds * kAutoschedulerShare, longest)));
  return setup;
}

void run_tune(TuneArguments arguments) {
  const std::optional<std::string> device =
      arguments.bundle.empty() ? tune::device_name(arguments.options.target) : "";
  if (!device) {
    throw Error(
        "--target cuda",
        {.cause = "measuring needs a GPU, and this machine has none, or no driver",
         .remedy = "write the candidates with --bundle DIR in place of -o, run DIR/run on a GPU "
                   "machine, and pass its results to 'fluorite merge'"});
  }
  const Program program = fused_program(arguments.options);
  if (arguments.samples.empty()) arguments.samples = {""};
  std::vector<Sizes> samples;
  for (const std::string& text : arguments.samples)
    samples.push_back(tune::make_sample(parse_sample(text), program));
  const std::vector<tune::Task> tasks =
      tune::find_tasks(program, setup_for(arguments, *device), samples);

  if (!arguments.bundle.empty()) {
    return tune::write_bundle(tasks, arguments.trials.value_or(kBundledCandidates),
                              arguments.bundle);
  }
  arguments.budget.trials = arguments.trials.value_or(arguments.budget.trials);
  fmt::print("{}", tune::tune_here(tasks, arguments.budget, arguments.output));
}

}  // namespace

void add_tune_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("tune", "Finds faster schedules by measuring them");
  const auto arguments = std::make_shared<TuneArguments>();
  add_build_options(command, arguments->options);
  CLI::App& result = *command.add_option_group("Result")->require_option(1);
  result.add_option("-o,--output", arguments->output, "The tuning file to write, or to add to");
  result.add_option("--bundle", arguments->bundle, "A folder for candidates to measure elsewhere");
  command.add_option("--sample", arguments->samples, "A shape to tune for: N=1,H=224,W=224")
      ->allow_extra_args(false);
  command.add_option("--seconds", arguments->budget.seconds, "How long to search")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command.add_option("--trials", arguments->trials, "The most candidates for each kernel and size")
      ->check(CLI::PositiveNumber);
  command.add_option("--threads", arguments->budget.threads,
                     "How many threads share a run (default: one per CPU)");
  command.add_option("--scheduler-seconds", arguments->scheduler_seconds,
                     "How long an autoscheduler may take over one candidate; 0 leaves them out");
  command.callback([arguments] { run_tune(*arguments); });
}

void add_merge_command(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("merge", "Adds tuning files to another, keeping the best of each");
  const auto inputs = std::make_shared<std::vector<std::filesystem::path>>();
  const auto output = std::make_shared<std::filesystem::path>();
  command.add_option("FILE", *inputs, "Tuning files, such as a bundle's results")->required();
  command.add_option("-o,--output", *output, "The tuning file to write, or to add to")->required();
  command.callback([inputs, output] {
    tune::Records merged = exists(*output) ? tune::read_records(*output) : tune::Records();
    for (const std::filesystem::path& file : *inputs) {
      for (const auto& [key, record] : tune::read_records(file)) tune::offer(merged, key, record);
    }
    tune::write_records(merged, *output);
  });
}

}  // namespace fluorite
