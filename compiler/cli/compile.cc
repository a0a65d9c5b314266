// `compile`, and the commands that show or check what it does.

#include "compiler/compile.h"

#include <fmt/format.h>

#include <memory>

#include "compiler/cli/build_options.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/model_arguments.h"
#include "compiler/explain/explain.h"
#include "compiler/verify/verify.h"
#include "graph/catalog.h"

namespace fluorite {
namespace {

void add_schedule_options(CLI::App& command, Options& options) {
  CLI::Option* tuning =
      command.add_option("--tuning", options.tuning, "A file that 'fluorite tune' wrote");
  command
      .add_option("--scheduler", options.scheduler,
                  "One of Halide's autoschedulers, and any parameters: Adams2019,beam_size=4")
      ->excludes(tuning);
  command
      .add_option("--scheduler-seconds", options.scheduler_seconds,
                  "How long an autoscheduler may take over one kernel")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
}

}  // namespace

void add_compile_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("compile", "Compiles a model into a library");
  const auto options = std::make_shared<Options>();
  const auto output = std::make_shared<OutputOptions>();
  add_build_options(command, *options);
  add_schedule_options(command, *options);
  command.add_option("-o,--output", output->folder, "The folder to write")->required();
  command.add_option("--name", output->name, "The library's name; by default, the file's");
  command
      .add_option("--emit", output->listings, "Also writes each routine, under kernels/, as this")
      ->check(CLI::IsMember(listing_names()))
      ->allow_extra_args(false)
      ->delimiter(',');
  command.callback([options, output] { compile(*options, *output); });
}

void add_explain_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("explain", "Shows what a model compiles to");
  const auto options = std::make_shared<Options>();
  add_build_options(command, *options);
  add_schedule_options(command, *options);
  const CLI::Option* json = command.add_flag("--json", "Prints JSON");
  const CLI::Option* svg =
      command.add_option("--svg", "Also draws the kernels, with Graphviz")->type_name("FILE");
  command.callback([options, json, svg] {
    const Report report = report_on(plan(*options));
    if (*svg) draw_as_svg(report, svg->as<std::string>());
    fmt::print("{}", *json ? as_json(report) : as_text(report));
  });
}

void add_simplify_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("simplify", "Rewrites a model, and saves it as ONNX");
  const auto options = std::make_shared<Options>();
  const auto output = std::make_shared<std::filesystem::path>();
  add_model_options(command, *options);
  command.add_option("-o,--output", *output, "The .onnx file to write")->required();
  command.callback([options, output] { simplify(*options, *output); });
}

void add_verify_command(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("verify", "Checks the optimized build against a plain one");
  const auto options = std::make_shared<Options>();
  const auto how = std::make_shared<VerifyOptions>();
  add_build_options(command, *options);
  add_schedule_options(command, *options);
  add_input_option(command, how->inputs);
  command
      .add_option("--tolerance", how->tolerance,
                  "Relative to an output's largest magnitude (default for float32: 1e-4)")
      ->check(CLI::NonNegativeNumber);
  command.callback([options, how] { verify(*options, *how); });
}

void add_operators_command(CLI::App& app) {
  app.add_subcommand("operators", "Lists the supported operators")->callback([] {
    fmt::print("{}", operator_table());
  });
}

}  // namespace fluorite
