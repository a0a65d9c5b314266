#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/files.h"
#include "compiler/plan.h"
#include "compiler/routines.h"

namespace fluorite {

struct OutputOptions {
  std::filesystem::path folder;
  std::string name;
  std::vector<std::string> listings;
};

// Every file of the output folder, the manifest last. `title` is any text; the files and the entry
// point are named after a C identifier made from it.
Files build_library(const Plan& plan, const CompiledRoutines& routines, const std::string& title);

}  // namespace fluorite
