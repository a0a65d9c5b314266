#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/library.h"
#include "compiler/plan.h"
#include "graph/shapes.h"

namespace fluorite {

struct Options {
  std::filesystem::path model;
  std::string target = "host";
  std::vector<DimRange> dims;
  std::set<std::string, std::less<>> disabled;  // Of names_to_disable().
  std::optional<int64_t> replicas;
  std::filesystem::path tuning;      // Empty for none.
  std::string scheduler;             // One of Halide's and its parameters, or empty.
  unsigned scheduler_seconds = 120;  // For each kernel.
  bool trace = false;
};

// The rules, passes and algorithms that a model can be compiled without.
std::vector<std::string> names_to_disable();

// The model's kernels, before they are scheduled.
Program fused_program(const Options& options);

// Makes every decision, and generates no code but an autoscheduler's.
Plan plan(const Options& options);
// The same for `model`, in place of the file that the options name.
Plan plan(const OnnxGraph& model, const Options& options);

// Generates the code, and writes the output folder.
void emit(const Plan& plan, const OutputOptions& output, bool trace = false);

// Writes the rewritten graph as ONNX. If that fails, `output` is as it was.
void simplify(const Options& options, const std::filesystem::path& output);

void compile(const Options& options, OutputOptions output);

}  // namespace fluorite
