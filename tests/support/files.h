#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace fluorite::test {

using Path = std::filesystem::path;

std::string read_file(const Path& path);
void write_file(const Path& path, std::string_view contents);

// A new empty folder, which is removed when the process exits.
Path temporary_folder();

}  // namespace fluorite::test
