#pragma once

#include <filesystem>
#include <vector>

#include "compiler/tune/task.h"

namespace fluorite::tune {

// Writes a new folder that holds each task's default and its most promising `candidates`, with a
// program that measures them. If it fails, there is no folder.
void write_bundle(const std::vector<Task>& tasks, size_t candidates,
                  const std::filesystem::path& folder);

}  // namespace fluorite::tune
