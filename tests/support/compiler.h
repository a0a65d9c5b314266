// Runs the `fluorite` command on the text of a model.
//
// So that tests can travel to a machine with no compiler, FLUORITE_TEST_RECORD=DIR keeps each
// result in DIR under a hash of the request, and FLUORITE_TEST_REPLAY=DIR looks it up there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "support/process.h"
#include "support/target.h"

namespace fluorite::test {

// Throws, quoting the compiler, if it refuses. Returns the output folder.
Path compile(std::string_view model, Target target);

// For a model that should be refused.
Outcome try_compile(std::string_view model, Target target);

// With the caller's choice of folder and options, and never recorded.
Outcome compile_into(const Path& folder, std::string_view model,
                     const std::vector<std::string>& options = {});

struct Explanation {
  std::vector<std::vector<std::string>> kernels;  // The operator types of each launch in a run.
  size_t intermediates;
};

Explanation explain(std::string_view model, Target target);

void expect_one_kernel_and_no_intermediate(std::string_view model, Target target);

}  // namespace fluorite::test
