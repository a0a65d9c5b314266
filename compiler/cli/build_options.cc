#include "compiler/cli/build_options.h"

#include <fmt/format.h>

#include <regex>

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

}  // namespace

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

}  // namespace fluorite
