#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <optional>

#include "compiler/cli/commands.h"
#include "compiler/cli/model_arguments.h"
#include "ir/error.h"
#include "loader/npy.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

struct RunArguments {
  ModelArguments model;
  fs::path output_folder;
  std::optional<uint64_t> seed;
};

// An output's name is any text. Escaping as in a URL keeps it inside the folder, and distinct.
std::string file_name(std::string_view output_name, size_t index) {
  constexpr size_t kLongestStem = 200;
  std::string stem;
  for (const char c : output_name) {
    const auto code = static_cast<unsigned char>(c);
    stem += c == '/' || c == '%' || code < ' ' ? fmt::format("%{:02X}", code) : std::string(1, c);
  }
  if (stem.size() > kLongestStem) stem = fmt::format("{}%-{}", stem.substr(0, kLongestStem), index);
  return stem + ".npy";
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return;
  throw Error(fmt::format("folder '{}'", folder.string()),
              {.cause = "it cannot be created: " + error.message(), .remedy = "choose another -o"});
}

void run(const RunArguments& arguments) {
  const loader::Model model = arguments.model.load();
  const Feeds feeds = read_feeds(model, arguments.model.inputs);
  loader::Context context(model);
  const std::span<const DLTensor> outputs =
      context.run(views_of(feeds), {.seed = arguments.seed ? &*arguments.seed : nullptr});

  create_folder(arguments.output_folder);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const char* name = model.outputs()[i].name;
    const fs::path path = arguments.output_folder / file_name(name, i);
    loader::write_npy(path, outputs[i]);
    fmt::println("{} {} -> {}", name, std::span(outputs[i].shape, outputs[i].ndim), path.string());
  }
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command = *app.add_subcommand("run", "Run a compiled model on .npy files");
  arguments->model.add_to(command);
  command.add_option("-o,--output", arguments->output_folder, "Where to write NAME.npy files")
      ->type_name("DIR")
      ->required();
  command.add_option("--seed", arguments->seed, "For random operators")->type_name("N");
  command.callback([arguments] { run(*arguments); });
}

}  // namespace fluorite
