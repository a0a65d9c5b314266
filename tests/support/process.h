#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace fluorite::test {

struct Outcome {
  int status;  // The exit code, or 128 plus the fatal signal.
  std::string out;
  std::string err;
};

// Runs a program, without a shell, and waits for it. Its outcome is also kept in `record`.
Outcome run_program(std::vector<std::string> command, const Path& record = temporary_folder());

Outcome recorded_outcome(const Path& record);

// Throws, quoting its errors, unless the program succeeded.
std::string output_of(const Outcome& outcome);

}  // namespace fluorite::test
