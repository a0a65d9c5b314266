#include "compiler/cli/model_arguments.h"

#include <fmt/format.h>

#include "ir/error.h"
#include "loader/npy.h"

namespace fluorite {
namespace {

// Either side of NAME=FILE may hold an '=' too, so prefer the longest name that the model has.
size_t name_length(const loader::Model& model, const std::string& argument) {
  std::optional<size_t> longest;
  for (const fluorite_tensor_info& input : model.inputs()) {
    const std::string name = input.name;
    if (argument.starts_with(name + "=")) longest = std::max(longest.value_or(0), name.size());
  }
  return longest.value_or(argument.find('='));
}

}  // namespace

void ModelArguments::add_to(CLI::App& command) {
  command.add_option("DIR", folder, "A folder that 'fluorite compile' wrote")->required();
  add_input_option(command, inputs);
  command.add_option("--threads", threads, "How many threads share a run (default: one per CPU)");
}

loader::Model ModelArguments::load() const { return loader::Model(folder, {.threads = threads}); }

void add_input_option(CLI::App& command, std::vector<std::string>& inputs) {
  command.add_option("-i,--input", inputs, "An input, from a NumPy file")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
}

Feeds read_feeds(const loader::Model& model, const std::vector<std::string>& inputs) {
  Feeds feeds(model.inputs().size());
  for (const std::string& argument : inputs) {
    const std::string subject = fmt::format("--input {}", argument);
    const size_t length = name_length(model, argument);
    if (length == std::string::npos) {
      throw Error(subject, {.cause = "it names no input", .remedy = "write NAME=FILE.npy"});
    }
    const size_t index = model.input_index(argument.substr(0, length));
    std::optional<loader::Tensor>& feed = feeds[index];
    if (feed) throw Error(subject, {.cause = "that input is given twice", .remedy = "drop one"});
    feed = loader::read_npy(argument.substr(length + 1), model.inputs()[index].type);
  }
  return feeds;
}

std::vector<DLTensor> views_of(const Feeds& feeds) {
  std::vector<DLTensor> views;
  for (const auto& feed : feeds) views.push_back(feed ? feed->view() : DLTensor{});
  return views;
}

}  // namespace fluorite
