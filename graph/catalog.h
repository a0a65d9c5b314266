#pragma once

#include <string>

namespace fluorite {

// Every supported operator, by family, as the Markdown table in docs/operators.md.
std::string operator_table();

}  // namespace fluorite
