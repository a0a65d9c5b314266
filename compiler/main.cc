#include <CLI/CLI.hpp>
#include <cstdio>

#include "compiler/cli/commands.h"

int main(int argc, char** argv) try {
  CLI::App app("Compiles an ONNX model ahead of time into a small native library.", "fluorite");
  app.set_version_flag("--version", FLUORITE_VERSION);
  app.require_subcommand(1);
  fluorite::add_compile_command(app);
  fluorite::add_explain_command(app);
  fluorite::add_simplify_command(app);
  fluorite::add_verify_command(app);
  fluorite::add_operators_command(app);
  fluorite::add_tune_command(app);
  fluorite::add_merge_command(app);
  fluorite::add_run_command(app);
  fluorite::add_bench_command(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
} catch (const std::logic_error& error) {
  std::fprintf(stderr, "error: a fault in Fluorite itself: %s\n", error.what());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
