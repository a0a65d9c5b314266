#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/compile.h"

namespace fluorite {

struct VerifyOptions {
  std::vector<std::string> inputs;  // NAME=FILE
  std::optional<double> tolerance;  // As `difference` takes it.
};

// Compares the model as `options` build it with its plain build: unrewritten, unfused and plainly
// scheduled. Prints each set of inputs on which they agree. If they do not, throws an Error that
// names the node at which they part.
void verify(const Options& options, const VerifyOptions& how);

}  // namespace fluorite
