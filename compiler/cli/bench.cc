#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <nlohmann/json.hpp>

#include "compiler/cli/commands.h"
#include "compiler/cli/model_arguments.h"
#include "compiler/cli/profile.h"
#include "compiler/cli/random_feeds.h"

namespace fluorite {
namespace {

struct BenchArguments {
  ModelArguments model;
  std::vector<std::string> dims;
  double seconds = 1;
  bool json = false;
  bool profile = false;
};

// Seconds per run.
struct Timing {
  double least;
  double median;
  double ninetieth_percentile;
  size_t runs;
};

template <class Run>
double time_batch(Run& run, size_t count) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < count; ++i) run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Run>
Timing measure(Run run, double seconds) {
  constexpr double kShortestSample = 50e-6;  // So that reading the clock is lost in it.
  constexpr size_t kFewestSamples = 5;

  run();  // The first run allocates, starts threads and loads kernels.
  size_t batch = 1;
  while (std::min(time_batch(run, batch), time_batch(run, batch)) < kShortestSample) batch *= 2;

  std::vector<double> samples;
  for (double spent = 0; spent < seconds || samples.size() < kFewestSamples;) {
    const double elapsed = time_batch(run, batch);
    samples.push_back(elapsed / static_cast<double>(batch));
    spent += elapsed;
  }
  std::ranges::sort(samples);
  return {.least = samples.front(),
          .median = samples[samples.size() / 2],
          .ninetieth_percentile = samples[samples.size() * 9 / 10],
          .runs = samples.size() * batch};
}

// Times the model as it is deployed: on aligned tensors that are already on its device.
Timing time_model(const loader::Model& model, const Feeds& feeds, double seconds,
                  Profile* profile) {
  std::vector<DLTensor> inputs = views_of(feeds);
  std::vector<std::shared_ptr<void>> memory;
  for (size_t i = 0; i < feeds.size(); ++i) {
    const std::optional<loader::Tensor>& feed = feeds[i];
    if (!feed) continue;
    inputs[i].data = memory.emplace_back(model.upload(feed->bytes)).get();
    inputs[i].device = {model.description().device, 0};
  }
  loader::Context context(model);
  const auto run = [&] {
    context.run(inputs);
    context.wait();
  };
  const Timing timing = measure(run, seconds);
  if (profile) *profile = profile_kernels(context, inputs, seconds);
  return timing;
}

std::string format_duration(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} µs", seconds * 1e6);
  return fmt::format("{:.2f} ms", seconds * 1e3);
}

void print_profile(const Profile& profile) {
  double total = 0;
  for (const KernelTime& row : profile) total += row.seconds;
  for (const auto& [kernel, seconds, launches] : profile) {
    fmt::println("{:>10} {:5.1f}% {:>5}x  {:.120}", format_duration(seconds), 100 * seconds / total,
                 launches, kernel);
  }
}

void bench(const BenchArguments& arguments) {
  const loader::Model model = arguments.model.load();
  Feeds feeds = read_feeds(model, arguments.model.inputs);
  add_random_feeds(model, arguments.dims, feeds);
  Profile profile;
  const Timing timing =
      time_model(model, feeds, arguments.seconds, arguments.profile ? &profile : nullptr);

  auto shapes = nlohmann::ordered_json::object();
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (const auto& feed = feeds[i]) shapes[model.inputs()[i].name] = feed->shape;
  }
  if (arguments.json) {
    nlohmann::ordered_json report = {{"model", model.description().name},
                                     {"inputs", shapes},
                                     {"runs", timing.runs},
                                     {"median_seconds", timing.median},
                                     {"min_seconds", timing.least},
                                     {"p90_seconds", timing.ninetieth_percentile}};
    for (const auto& [kernel, seconds, launches] : profile) {
      report["kernels"].push_back(
          {{"kernel", kernel}, {"seconds", seconds}, {"launches", launches}});
    }
    fmt::println("{}", report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
    return;
  }
  for (const auto& [name, shape] : shapes.items()) {
    fmt::println("{} {}", name, shape.get<std::vector<int64_t>>());
  }
  print_profile(profile);
  fmt::println("median {}, least {}, 90th percentile {}, over {} runs",
               format_duration(timing.median), format_duration(timing.least),
               format_duration(timing.ninetieth_percentile), timing.runs);
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& command = *app.add_subcommand("bench", "Time a compiled model");
  arguments->model.add_to(command);
  command
      .add_option("--dim", arguments->dims,
                  "An extent of the made-up inputs (default: 1 on a first axis, else 64)")
      ->type_name("NAME=EXTENT")
      ->allow_extra_args(false);
  command.add_option("--seconds", arguments->seconds, "How long to measure")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  command.add_flag("--json", arguments->json, "Print the result as JSON");
  command.add_flag("--profile", arguments->profile, "Also time each kernel, slowest first");
  command.callback([arguments] { bench(*arguments); });
}

}  // namespace fluorite
