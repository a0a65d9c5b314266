#pragma once

#include "ir/error.h"

namespace fluorite {

// The model may be valid, but asks for more than the compiler can do. In a branch this refuses the
// model, where any other Error refuses only the runs that take the branch.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// An operator needs the elements of an input as formulas, and they are data.
class UnknownOperand : public Unsupported {
 public:
  UnknownOperand(const std::string& subject, const Problem& problem, size_t input)
      : Unsupported(subject, problem), input(input) {}

  size_t input;
};

}  // namespace fluorite
