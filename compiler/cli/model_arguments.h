// What the commands that run a model take: its folder, and inputs from files.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "loader/model.h"
#include "loader/tensor.h"

namespace fluorite {

// One entry per input of the model.
using Feeds = std::vector<std::optional<loader::Tensor>>;

struct ModelArguments {
  std::filesystem::path folder;
  std::vector<std::string> inputs;  // NAME=FILE
  int32_t threads = 0;

  void add_to(CLI::App& command);

  loader::Model load() const;
};

void add_input_option(CLI::App& command, std::vector<std::string>& inputs);
Feeds read_feeds(const loader::Model& model, const std::vector<std::string>& inputs);

// As the C API takes them, with all zeros for an omitted input.
std::vector<DLTensor> views_of(const Feeds& feeds);

}  // namespace fluorite
