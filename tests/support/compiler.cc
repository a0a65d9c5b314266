#include "support/compiler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>

namespace fluorite::test {
namespace {

constexpr char kOutputFolder[] = "compiled";

Outcome run_fluorite(const std::string& verb, std::string_view model,
                     const std::vector<std::string>& options, const Path& record) {
  const Path file = temporary_folder() / "model.onnxtxt";
  write_file(file, model);
  std::vector<std::string> command = {FLUORITE_COMMAND, verb, file};
  command.insert(command.end(), options.begin(), options.end());
  return run_program(command, record);
}

struct Result {
  Outcome outcome;
  Path record;
};

// `verb` is "compile" or "explain".
Result request(const std::string& verb, std::string_view model, Target target) {
  // The hash need only be stable within one executable, which both records and replays.
  const std::string key =
      fmt::format("{}-{}-{:016x}", verb, flag(target), std::hash<std::string_view>()(model));
  if (const char* recordings = std::getenv("FLUORITE_TEST_REPLAY")) {
    const Path record = Path(recordings) / key;
    return {recorded_outcome(record), record};
  }

  const char* recordings = std::getenv("FLUORITE_TEST_RECORD");
  const Path record = recordings ? Path(recordings) / key : temporary_folder();
  std::filesystem::create_directories(record);
  std::vector<std::string> options = {"--target", std::string(flag(target))};
  if (verb == "compile") {
    options.insert(options.end(), {"-o", record / kOutputFolder});
  } else {
    options.push_back("--json");
  }
  return {run_fluorite(verb, model, options, record), record};
}

}  // namespace

Path compile(std::string_view model, Target target) {
  const Result result = request("compile", model, target);
  output_of(result.outcome);
  return result.record / kOutputFolder;
}

Outcome try_compile(std::string_view model, Target target) {
  return request("compile", model, target).outcome;
}

Outcome compile_into(const Path& folder, std::string_view model,
                     const std::vector<std::string>& options) {
  std::vector<std::string> all_options = options;
  all_options.insert(all_options.end(), {"-o", folder});
  return run_fluorite("compile", model, all_options, temporary_folder());
}

Explanation explain(std::string_view model, Target target) {
  const auto json = nlohmann::json::parse(output_of(request("explain", model, target).outcome));
  Explanation explanation{.intermediates = json.at("intermediates").size()};
  for (const auto& kernel : json.at("kernels")) {
    explanation.kernels.push_back(kernel.at("operators").get<std::vector<std::string>>());
  }
  return explanation;
}

void expect_one_kernel_and_no_intermediate(std::string_view model, Target target) {
  const Explanation explanation = explain(model, target);
  EXPECT_THAT(explanation.kernels, testing::SizeIs(1));
  EXPECT_EQ(explanation.intermediates, 0);
}

}  // namespace fluorite::test
