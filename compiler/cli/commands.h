#pragma once

#include <CLI/CLI.hpp>

// Each adds one subcommand, which runs when the command line is parsed and throws if it fails.
namespace fluorite {

void add_compile_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_simplify_command(CLI::App& app);
void add_verify_command(CLI::App& app);
void add_operators_command(CLI::App& app);
void add_tune_command(CLI::App& app);
void add_merge_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_bench_command(CLI::App& app);

}  // namespace fluorite
