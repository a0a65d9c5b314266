#pragma once

#include <span>

#include "graph/rewrite/rule.h"

namespace fluorite {

// Each is defined in the file of its name.
std::span<const Rule> redundancy_rules();

// On each node, rules are tried in this order.
inline constexpr std::span<const Rule> (*kRuleFamilies[])() = {
    redundancy_rules,
};

}  // namespace fluorite
