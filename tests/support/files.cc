#include "support/files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>
#include <vector>

namespace fluorite::test {
namespace {

[[noreturn]] void fail(const std::string& action, const Path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " " + path.string());
}

struct FoldersToRemove : std::vector<Path> {
  ~FoldersToRemove() {
    std::error_code ignored;
    for (const Path& folder : *this) std::filesystem::remove_all(folder, ignored);
  }
};

}  // namespace

std::string read_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const Path& path, std::string_view contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush)) fail("write", path);
}

Path temporary_folder() {
  static FoldersToRemove folders;
  std::string name = std::filesystem::temp_directory_path() / "fluorite-test-XXXXXX";
  if (!mkdtemp(name.data())) fail("create", name);
  return folders.emplace_back(name);
}

}  // namespace fluorite::test
