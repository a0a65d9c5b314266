#include "ir/error.h"

#include <fmt/format.h>

namespace fluorite {

Error::Error(const std::string& subject, const Problem& problem)
    : std::runtime_error(format_problem(subject, problem)) {}

std::string format_problem(const std::string& subject, const Problem& problem) {
  return fmt::format("{}\n  cause:  {}\n  remedy: {}", subject, problem.cause, problem.remedy);
}

void ensure(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(fmt::format("expected that {}", invariant));
}

}  // namespace fluorite
