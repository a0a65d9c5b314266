#pragma once

#include <stdexcept>
#include <string>

#include "runtime/fluorite.h"

namespace fluorite::loader {

// A fault in a compiled model's files, or in what it was given.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(const std::string& subject, const std::string& cause, const std::string& remedy);
};

// Frees a status of the C API, and throws it if it is a failure.
void check(fluorite_status* status);

}  // namespace fluorite::loader
