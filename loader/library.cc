#include "loader/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "loader/error.h"

namespace fluorite::loader {
namespace {

namespace fs = std::filesystem;

constexpr int kManifestFormat = 1;

[[noreturn]] void reject(const fs::path& folder, const std::string& cause) {
  throw Error(fmt::format("folder '{}'", folder.string()), cause,
              "name the folder that 'fluorite compile MODEL -o DIR' wrote, or compile it again");
}

struct Manifest {
  std::string library;
  std::string weights;
};

Manifest read_manifest(const fs::path& folder) {
  std::ifstream file(folder / "fluorite.json");
  if (!file) reject(folder, "it has no readable fluorite.json");
  try {
    const auto json = nlohmann::json::parse(file);
    if (const int format = json.at("format"); format != kManifestFormat) {
      reject(folder, fmt::format("it has format {}, and this release reads format {}", format,
                                 kManifestFormat));
    }
    return {.library = json.at("library"), .weights = json.at("weights")};
  } catch (const nlohmann::json::exception& error) {
    reject(folder, fmt::format("its fluorite.json is damaged: {}", error.what()));
  }
}

// dlopen answers a path that it has seen with the library that it loaded then. So spell the file's
// inode number, which is not reused while the file is mapped, into the path as "./" and "/".
std::string spelling_unique_to_file(const fs::path& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return path;
  std::string spelling = path.parent_path().string() + "/";
  for (auto bits = info.st_ino; bits != 0; bits /= 2) spelling += bits % 2 ? "./" : "/";
  return spelling + path.filename().string();
}

}  // namespace

Library::Library(const fs::path& folder) {
  const Manifest manifest = read_manifest(folder);
  weights_path_ = folder / manifest.weights;

  const std::string path = spelling_unique_to_file(fs::absolute(folder / manifest.library));
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string reason = dlerror();
    if (reason.starts_with(path + ": ")) reason.erase(0, path.size() + 2);
    reject(folder, fmt::format("{} cannot be loaded: {}", manifest.library, reason));
  }
  handle_.reset(handle, dlclose);

  using Entry = const fluorite_program* (*)();
  const auto entry = reinterpret_cast<Entry>(dlsym(handle, FLUORITE_PROGRAM_ENTRY));
  if (!entry) reject(folder, fmt::format("{} is not a compiled model", manifest.library));
  program_ = entry();
}

}  // namespace fluorite::loader
