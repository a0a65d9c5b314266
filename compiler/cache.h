#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "compiler/routines.h"

namespace fluorite {

// Compiled routines, kept between compiles in $FLUORITE_CACHE, or else in fluorite/ under the
// user's cache folder. Each build of the compiler has entries of its own. Any number of compilers
// may share the folder, and it may be deleted whenever none is running.
class RoutineCache {
 public:
  RoutineCache();

  // A damaged entry counts as missing.
  std::optional<CompiledRoutine> find(const std::string& symbol) const;
  void store(const std::string& symbol, const CompiledRoutine& routine) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace fluorite
