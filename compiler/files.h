#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fluorite {

// Relative paths, and what each file holds.
using Files = std::vector<std::pair<std::filesystem::path, std::string>>;

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

// Writes all of `files` aside and then renames each into `folder`, in order. If writing fails, the
// folder is as it was. A program that has an earlier library open keeps it.
void publish(const Files& files, const std::filesystem::path& folder);

uint64_t fingerprint(std::string_view bytes);

// A new folder inside `parent`, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace fluorite
