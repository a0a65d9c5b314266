#pragma once

#include <filesystem>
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
  bool trace = false;
};

// Makes every decision, and generates no code.
Plan plan(const Options& options);

void compile(const Options& options, OutputOptions output);

}  // namespace fluorite
