#pragma once

#include <stdexcept>
#include <string>

namespace fluorite {

// What went wrong and what the user can do about it.
struct Problem {
  std::string cause;
  std::string remedy;
};

// A fault in the user's model, options or machine. Our own mistakes are std::logic_error.
class Error : public std::runtime_error {
 public:
  // `subject` names what is at fault: "node 'up1' (ConvTranspose, opset 17)".
  Error(const std::string& subject, const Problem& problem);
};

// "SUBJECT\n  cause:  ...\n  remedy: ...", the form of every message, at run time too.
std::string format_problem(const std::string& subject, const Problem& problem);

// Throws std::logic_error if an invariant of the compiler does not hold.
void ensure(bool holds, const char* invariant);

}  // namespace fluorite
