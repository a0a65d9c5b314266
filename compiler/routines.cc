#include "compiler/routines.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/cache.h"
#include "compiler/files.h"
#include "compiler/processes.h"
#include "compiler/progress.h"
#include "ir/error.h"
#include "schedules/pipeline.h"

namespace fluorite {
namespace {

using Halide::OutputFileType;

const std::map<std::string, OutputFileType> kListings = {
    {"ptx", OutputFileType::device_code},
    {"s", OutputFileType::assembly},
    {"stmt", OutputFileType::conceptual_stmt},
};

CompiledRoutine compile_routine(const Call& call, const std::string& symbol, const Machine& machine,
                                const std::vector<std::string>& listings) try {
  PipelineBuilder pipeline(call.bound.routine, machine);
  call.schedule->define(call.bound.routine, pipeline);
  const RoutineModule lowered = std::move(pipeline).lower(symbol);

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

CompiledRoutines compile_routines(const Plan& plan, const std::vector<std::string>& listings) {
  if (plan.machine.device != Device::kCuda && std::ranges::count(listings, "ptx") > 0) {
    throw Error("--emit ptx",
                {.cause = "only CUDA kernels have PTX", .remedy = "add --target cuda"});
  }
  const RoutineCache cache;
  CompiledRoutines routines;
  std::vector<std::string> missing;
  std::vector<Job> jobs;
  for (const Launch& launch : plan.scheduled.launches) {
    for (const Call& call : launch.calls) {
      const std::string symbol = routine_symbol(call, plan.machine);
      if (routines.contains(symbol)) continue;
      const std::optional<CompiledRoutine> cached = cache.find(symbol);
      routines.emplace(symbol, cached.value_or(CompiledRoutine{}));
      if (cached && has_listings(*cached, listings)) continue;

      missing.push_back(symbol);
      const Buffer& output = plan.scheduled.program.buffers[call.bound.buffers.front()];
      jobs.push_back(
          {.subject = fmt::format("the kernel for '{}'", output.name), .work = [&, symbol] {
             cache.store(symbol, compile_routine(call, symbol, plan.machine, listings));
           }});
    }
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
