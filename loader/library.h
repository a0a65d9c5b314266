#pragma once

#include <filesystem>
#include <memory>

#include "runtime/fluorite.h"

namespace fluorite::loader {

// The shared library in a folder that `fluorite compile` wrote. Always what is there now, even if
// an earlier build from the same folder is still open.
class Library {
 public:
  explicit Library(const std::filesystem::path& folder);

  const fluorite_program* program() const { return program_; }
  const std::filesystem::path& weights_path() const { return weights_path_; }

 private:
  std::shared_ptr<void> handle_;
  const fluorite_program* program_;
  std::filesystem::path weights_path_;
};

}  // namespace fluorite::loader
