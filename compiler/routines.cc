#include "compiler/routines.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "compiler/cache.h"
#include "compiler/files.h"
#include "compiler/processes.h"
#include "compiler/progress.h"
#include "compiler/tune/child.h"
#include "ir/error.h"
#include "schedules/autoschedulers/pipeline.h"
#include "schedules/pipeline.h"

namespace fluorite {
namespace {

using Halide::OutputFileType;

const std::map<std::string, OutputFileType> kListings = {
    {"ptx", OutputFileType::device_code},
    {"s", OutputFileType::assembly},
    {"stmt", OutputFileType::conceptual_stmt},
};

// A routine that has yet to be compiled.
struct Source {
  std::string subject;
  std::function<RoutineModule(const std::string& symbol)> lower;
};

Source source_of(const Call& call, const Launch& launch, const Plan& plan) {
  return {subject_of(launch, plan.scheduled.program), [&](const std::string& symbol) {
            PipelineBuilder pipeline(call.bound.routine, plan.machine);
            call.schedule->define(call.bound.routine, pipeline);
            return std::move(pipeline).lower(symbol);
          }};
}

Source source_of(const Autoscheduled& attempt, const Launch& launch, const Plan& plan) {
  return {subject_of(launch, plan.scheduled.program),
          [&](const std::string& symbol) { return autoschedule(attempt, plan.machine, symbol); }};
}

CompiledRoutine compile_routine(const Source& source, const std::string& symbol,
                                const std::vector<std::string>& listings) try {
  const RoutineModule lowered = source.lower(symbol);
  const TemporaryFolder folder;
  std::map<OutputFileType, std::string> outputs = {{OutputFileType::object, folder / "o"}};
  for (const std::string& name : listings) outputs.emplace(kListings.at(name), folder / name);
  lowered.module.compile(outputs);

  CompiledRoutine compiled{.object = read_file(folder / "o"),
                           .scratch_bytes = lowered.scratch_bytes};
  for (const std::string& name : listings)
    compiled.listings.emplace(name, read_file(folder / name));
  return compiled;
} catch (const Halide::Error& error) {
  throw std::logic_error(error.what());  // It is no std::exception.
}

// Halide's messages may hold whole statements.
std::string one_line(const std::string& message) {
  constexpr size_t kLongest = 300;
  return std::regex_replace(message.substr(0, kLongest), std::regex(R"(\s+)"), " ");
}

bool has_listings(const CompiledRoutine& routine, const std::vector<std::string>& listings) {
  return std::ranges::all_of(listings,
                             [&](const auto& name) { return routine.listings.contains(name); });
}

}  // namespace

std::vector<std::string> listing_names() {
  std::vector<std::string> names;
  for (const auto& [name, type] : kListings) names.push_back(name);
  return names;
}

std::string routine_symbol(const Call& call, const Machine& machine) {
  const std::string text = fmt::format("{}\n{}\n{}", machine.halide_target,
                                       to_string(*call.schedule), to_string(call.bound.routine));
  return fmt::format("{}_{:016x}", call.schedule->name(), fingerprint(text));
}

std::string routine_symbol(const Autoscheduled& attempt, const Machine& machine) {
  return fmt::format("{}_{:016x}", attempt.autoscheduler,
                     fingerprint(machine.halide_target + routine_text(attempt)));
}

std::string subject_of(const Launch& launch, const Program& program) {
  return fmt::format("the kernel for '{}'",
                     program.buffers[launch.kernel.stages.front().store.buffer].name);
}

std::vector<Objection> drop_failed_attempts(Plan& plan, unsigned seconds) {
  const auto attempts_any = [](const Launch& launch) { return !launch.attempts.empty(); };
  if (std::ranges::none_of(plan.scheduled.launches, attempts_any)) return {};

  const RoutineCache cache;
  const TemporaryFolder failures;
  std::set<std::string> seen;
  std::vector<Job> jobs;
  for (const Launch& launch : plan.scheduled.launches) {
    for (const auto& attempt : launch.attempts) {
      const std::string symbol = routine_symbol(*attempt, plan.machine);
      if (!seen.insert(symbol).second || cache.find(symbol)) continue;
      const Source source = source_of(*attempt, launch, plan);
      const auto search = [&cache, source, symbol] {
        cache.store(symbol, compile_routine(source, symbol, {}));
        return std::string();
      };
      jobs.push_back({.subject = source.subject, .work = [&, search, symbol] {
                        const tune::Child::Outcome outcome = tune::Child(search, seconds).wait();
                        if (!outcome.succeeded) write_file(failures / symbol, outcome.text);
                      }});
    }
  }
  ProgressBar progress("autoscheduling kernels", jobs.size());
  run_in_workers(jobs, [&] { progress.advance(); });

  std::vector<Objection> objections;
  for (Launch& launch : plan.scheduled.launches) {
    std::erase_if(launch.attempts, [&](const auto& attempt) {
      const std::filesystem::path failure = failures / routine_symbol(*attempt, plan.machine);
      if (!exists(failure)) return false;
      objections.push_back(
          {subject_of(launch, plan.scheduled.program),
           fmt::format("{} failed: {}", attempt->autoscheduler, one_line(read_file(failure)))});
      return true;
    });
  }
  return objections;
}

CompiledRoutines compile_routines(const Plan& plan, const std::vector<std::string>& listings) {
  if (plan.machine.device != Device::kCuda && std::ranges::count(listings, "ptx") > 0) {
    throw Error("--emit ptx",
                {.cause = "only CUDA kernels have PTX", .remedy = "add --target cuda"});
  }
  const RoutineCache cache;
  CompiledRoutines routines;
  std::vector<std::string> missing;
  std::vector<Job> jobs;
  const auto add = [&](const auto& routine, const Launch& launch) {
    const std::string symbol = routine_symbol(routine, plan.machine);
    if (routines.contains(symbol)) return;
    const std::optional<CompiledRoutine> cached = cache.find(symbol);
    routines.emplace(symbol, cached.value_or(CompiledRoutine{}));
    if (cached && has_listings(*cached, listings)) return;

    missing.push_back(symbol);
    const Source source = source_of(routine, launch, plan);
    jobs.push_back({.subject = source.subject, .work = [&, source, symbol] {
                      cache.store(symbol, compile_routine(source, symbol, listings));
                    }});
  };
  for (const Launch& launch : plan.scheduled.launches) {
    for (const Call& call : launch.calls) add(call, launch);
    for (const auto& attempt : launch.attempts) add(*attempt, launch);
  }
  ProgressBar progress("compiling kernels", jobs.size());
  run_in_workers(jobs, [&] { progress.advance(); });

  for (const std::string& symbol : missing) {
    std::optional<CompiledRoutine> compiled = cache.find(symbol);
    ensure(compiled.has_value(), "the cache keeps what a worker has just stored");
    routines[symbol] = std::move(compiled).value_or(CompiledRoutine{});
  }
  for (auto& [symbol, routine] : routines) {
    std::erase_if(routine.listings, [&](const auto& entry) {
      return std::ranges::count(listings, entry.first) == 0;
    });
  }
  return routines;
}

}  // namespace fluorite
