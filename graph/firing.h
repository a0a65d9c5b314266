#pragma once

#include <string_view>
#include <vector>

#include "ir/stage.h"

namespace fluorite {

// One application of a rule.
struct Firing {
  std::string_view rule;
  std::vector<Origin> nodes;  // The one that it replaced, then those that became unused.
};

}  // namespace fluorite
