#include "compiler/files.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "ir/error.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, std::string_view action) {
  throw Error(fmt::format("'{}'", path.string()),
              {.cause = fmt::format("cannot {}: {}", action, std::strerror(errno)),
               .remedy = "check the path, its permissions and the free space on its disk"});
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail(path, "read it");
  std::string contents(fs::file_size(path), '\0');
  if (!stream.read(contents.data(), std::ssize(contents))) fail(path, "read it");
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  std::ofstream stream(path, std::ios::binary);
  stream.write(contents.data(), std::ssize(contents));
  stream.close();
  if (!stream) fail(path, "write it");
}

void publish(const Files& files, const fs::path& folder) {
  // Renaming needs one file system, and a failure must not leave even an empty folder behind.
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  const TemporaryFolder aside(existing);

  for (size_t k = 0; k < files.size(); ++k) write_file(aside / std::to_string(k), files[k].second);
  for (size_t k = 0; k < files.size(); ++k) {
    const fs::path destination = folder / files[k].first;
    fs::create_directories(destination.parent_path());
    fs::rename(aside / std::to_string(k), destination);
  }
}

uint64_t fingerprint(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = fs::absolute(parent) / ".fluorite-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail(parent, "write in it");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fluorite
