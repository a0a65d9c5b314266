// The commands that read an ONNX model, and take the same description of what to build.

#include "compiler/compile.h"

#include <fmt/format.h>

#include <memory>
#include <regex>

#include "compiler/cli/commands.h"
#include "compiler/cli/model_arguments.h"
#include "compiler/explain/explain.h"
#include "compiler/verify/verify.h"
#include "ir/error.h"

namespace fluorite {
namespace {

DimRange parse_dim(const std::string& text) {
  static const std::regex kForm(R"((.+)=(\d{1,10})(?::(\d{1,10}):(\d{1,10}))?)");
  std::smatch parts;
  if (!std::regex_match(text, parts, kForm)) {
    throw Error(fmt::format("--dim {}", text),
                {.cause = "this is neither NAME=VALUE nor NAME=LEAST:TYPICAL:MOST",
                 .remedy = "write, for instance, --dim batch=1:4:64"});
  }
  const auto number = [&](size_t k) { return std::stoll(parts[parts[k].matched ? k : 2]); };
  return {.name = parts[1], .least = number(2), .typical = number(3), .most = number(4)};
}

void add_model_options(CLI::App& command, Options& options) {
  command.add_option("MODEL", options.model, "A .onnx or .onnxtxt file")->required();
  command
      .add_option_function<std::vector<std::string>>(
          "--dim",
          [&options](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) options.dims.push_back(parse_dim(text));
          },
          "Bounds or fixes a symbol or an input's axis: N=1:4:64 (least:typical:most), x.2=224")
      ->allow_extra_args(false);
  command.add_option("--disable", options.disabled, "Does without a rule, pass or algorithm")
      ->check(CLI::IsMember(names_to_disable()))
      ->allow_extra_args(false)
      ->delimiter(',');
  command.add_option("--replicas", options.replicas, "How many processes an AllReduce sums over")
      ->check(CLI::PositiveNumber);
  command.add_flag("--trace", options.trace, "Prints each pass's time and result to stderr");
}

void add_build_options(CLI::App& command, Options& options) {
  add_model_options(command, options);
  command.add_option("--target", options.target, "What the library runs on")
      ->check(CLI::IsMember(machine_names()))
      ->capture_default_str();
}

}  // namespace

void add_compile_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("compile", "Compiles a model into a library");
  const auto options = std::make_shared<Options>();
  const auto output = std::make_shared<OutputOptions>();
  add_build_options(command, *options);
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
  add_input_option(command, how->inputs);
  command
      .add_option("--tolerance", how->tolerance,
                  "Relative to an output's largest magnitude (default for float32: 1e-4)")
      ->check(CLI::NonNegativeNumber);
  command.callback([options, how] { verify(*options, *how); });
}

}  // namespace fluorite
