#pragma once

#include <CLI/CLI.hpp>

#include "compiler/compile.h"

// The description of what to build, which every command that reads an ONNX model takes.
namespace fluorite {

void add_model_options(CLI::App& command, Options& options);

// Those, and the target.
void add_build_options(CLI::App& command, Options& options);

}  // namespace fluorite
