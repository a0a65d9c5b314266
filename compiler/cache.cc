#include "compiler/cache.h"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "compiler/files.h"
#include "ir/error.h"

namespace fluorite {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledRoutine, object, scratch_bytes, listings)

namespace {

namespace fs = std::filesystem;

// An entry is this many hex digits of fingerprint, then the routine as MessagePack.
constexpr size_t kSealSize = 16;

std::string seal_of(std::string_view bytes) { return fmt::format("{:016x}", fingerprint(bytes)); }

fs::path cache_root() {
  for (const auto& [variable, below] : {std::pair{"FLUORITE_CACHE", ""},
                                        {"XDG_CACHE_HOME", "fluorite"},
                                        {"HOME", ".cache/fluorite"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  throw Error("the kernel cache", {.cause = "there is no home folder to keep it in",
                                   .remedy = "set FLUORITE_CACHE to a folder"});
}

}  // namespace

RoutineCache::RoutineCache() : folder_(cache_root() / seal_of(read_file("/proc/self/exe"))) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) {
    throw Error(fmt::format("the kernel cache '{}'", folder_.string()),
                {.cause = error.message(), .remedy = "set FLUORITE_CACHE to a writable folder"});
  }
}

std::optional<CompiledRoutine> RoutineCache::find(const std::string& symbol) const {
  if (!fs::exists(folder_ / symbol)) return std::nullopt;
  const std::string entry = read_file(folder_ / symbol);
  const std::string_view packed = std::string_view(entry).substr(std::min(kSealSize, entry.size()));
  if (!entry.starts_with(seal_of(packed))) return std::nullopt;
  return nlohmann::json::from_msgpack(packed).get<CompiledRoutine>();
}

void RoutineCache::store(const std::string& symbol, const CompiledRoutine& routine) const {
  std::string packed;
  nlohmann::json::to_msgpack(routine, packed);
  publish({{symbol, seal_of(packed) + packed}}, folder_);
}

}  // namespace fluorite
