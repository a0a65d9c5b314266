#pragma once

#include <filesystem>
#include <string>

#include "compiler/routines.h"

namespace fluorite {

// Holds the runtimes, and what goes into a bundle.
std::filesystem::path support_files();

// Holds fluorite.h and what it includes.
std::filesystem::path runtime_headers();

struct Binaries {
  std::string shared_library;
  std::string static_archive;
};

// Compiles the host code and links it with the routines and the runtime. `entry` is the only global
// symbol of the archive; the shared library adds its fixed alias.
//
// Uses $CC, $OBJCOPY and $AR, or the tools that Fluorite was built with.
Binaries link(const std::string& host_code, const CompiledRoutines& routines, Device device,
              const std::string& name, const std::string& entry);

}  // namespace fluorite
