#include "compiler/compile.h"

#include <fmt/format.h>

#include <chrono>

#include "compiler/tune/apply.h"
#include "graph/export.h"
#include "graph/import.h"
#include "graph/lower.h"
#include "ir/error.h"
#include "schedules/autoschedulers/attempt.h"
#include "schedules/plain.h"

namespace fluorite {
namespace {

// Runs passes, and under --trace shows what each took and gave.
class PassRunner {
 public:
  explicit PassRunner(bool trace) : trace_(trace) {}

  template <typename Pass, typename... Args>
  auto operator()(std::string_view name, Pass pass, Args&&... args) const {
    const auto start = std::chrono::steady_clock::now();
    auto result = pass(std::forward<Args>(args)...);
    if (trace_) {
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      fmt::print(stderr, "== {}: {:.3f} s\n", name, took.count());
      if constexpr (requires { to_string(result); }) fmt::print(stderr, "{}", to_string(result));
    }
    return result;
  }

 private:
  bool trace_;
};

RewriteOptions rewrite_options(const Options& options) {
  RewriteOptions chosen{.disabled = options.disabled, .replicas = options.replicas};
  if (options.trace)
    chosen.trace = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  return chosen;
}

// The passes that are the same for every target. The plan has no launches yet.
Plan plan_kernels(const OnnxGraph& model, const Options& options) {
  const PassRunner run(options.trace);
  Graph shaped = run("shapes", infer_shapes, model, options.dims);
  // After shapes: rules fire only on what they can prove about dimensions.
  Rewritten rewritten = run("rewrite", rewrite, shaped, rewrite_options(options));
  Program program = run("lower", lower_to_stages, rewritten.graph);
  Fused fused = run("fuse", fuse, std::move(program),
                    options.disabled.contains(kFusion) ? Joining::kOff : Joining::kOn);
  return {.machine = machine_named(options.target),
          .model = std::move(shaped),
          .rewrites = std::move(rewritten.firings),
          .refusals = std::move(fused.refusals),
          .scheduled = {.program = std::move(fused.program)}};
}

Plan schedule_kernels(Plan plan, const Options& options) {
  tune::AppliedRecords records(options.tuning, plan.machine);
  KernelScheduler& scheduler =
      options.disabled.contains(kFastSchedules) ? schedule_plainly : scheduler_for(plan.machine);
  const Knobs autoscheduler =
      options.scheduler.empty() ? Knobs() : parse_autoscheduler(options.scheduler, plan.machine);
  std::vector<Objection> objections;
  plan.scheduled =
      schedule(std::move(plan.scheduled.program), [&](const Kernel& kernel, Program& program) {
        std::vector<Launch> launches =
            schedule_variants(scheduler, kernel, program, plan.machine, records.usable());
        if (autoscheduler.empty() || program.runs_at_load(kernel)) return launches;
        const std::string cause =
            add_attempt(launches.back(), 1, autoscheduler, program, plan.machine);
        if (!cause.empty()) objections.push_back({subject_of(launches.back(), program), cause});
        return launches;
      });
  std::ranges::move(drop_failed_attempts(plan, options.scheduler_seconds),
                    std::back_inserter(objections));

  records.report_unused();
  for (const auto& [subject, cause] : objections)
    fmt::println(stderr, "note: {} keeps its general schedule: {}", subject, cause);
  return plan;
}

}  // namespace

std::vector<std::string> names_to_disable() {
  std::vector<std::string> names = optional_rule_names();
  for (const std::string_view pass : {kAllRules, kFusion, kFastSchedules}) names.emplace_back(pass);
  return names;
}

Plan plan(const Options& options) {
  return plan(PassRunner(options.trace)("import", import_onnx, options.model), options);
}

Plan plan(const OnnxGraph& model, const Options& options) {
  const PassRunner run(options.trace);
  Plan plan = plan_kernels(model, options);
  plan = run("schedule", schedule_kernels, std::move(plan), options);
  // After scheduling, which adds buffers of its own.
  plan.memory = run("memory", plan_memory, plan.scheduled);
  return plan;
}

Program fused_program(const Options& options) {
  return plan_kernels(import_onnx(options.model), options).scheduled.program;
}

void simplify(const Options& options, const std::filesystem::path& output) {
  if (!output.has_filename() || output.extension() == ".onnxtxt" || is_directory(output)) {
    throw Error(fmt::format("-o {}", output.string()),
                {.cause = "this is not the name of a binary model", .remedy = "name a .onnx file"});
  }
  const PassRunner run(options.trace);
  RewriteOptions rules = rewrite_options(options);
  rules.is_for_export = true;

  OnnxGraph model = run("import", import_onnx, options.model);
  model.keeps_composites_whole = true;
  Graph shaped = run("shapes", infer_shapes, model, options.dims);
  const Rewritten rewritten = run("rewrite", rewrite, std::move(shaped), rules);
  ExportedModel exported = run("export", export_onnx, rewritten.graph,
                               ExportOptions{.source = options.model, .destination = output});
  Files files;
  if (!exported.external_data.empty()) {
    files.emplace_back(external_data_path(output).filename(), std::move(exported.external_data));
  }
  files.emplace_back(output.filename(), std::move(exported.model));
  publish(files, std::filesystem::absolute(output).parent_path());
}

void emit(const Plan& plan, const OutputOptions& output, bool trace) {
  const PassRunner run(trace);
  const CompiledRoutines routines = run("routines", compile_routines, plan, output.listings);
  const Files files = run("link", build_library, plan, routines, output.name);
  publish(files, output.folder);
}

void compile(const Options& options, OutputOptions output) {
  if (output.name.empty()) output.name = options.model.stem();
  emit(plan(options), output, options.trace);
}

}  // namespace fluorite
