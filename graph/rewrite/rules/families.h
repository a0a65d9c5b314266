#pragma once

#include <span>

#include "graph/rewrite/rule.h"

namespace fluorite {

// Each is defined in the file of its name.
std::span<const Rule> arithmetic_rules();
std::span<const Rule> cast_rules();
std::span<const Rule> collective_rules();
std::span<const Rule> conv1d_rules();
std::span<const Rule> gradient_rules();
std::span<const Rule> movement_rules();
std::span<const Rule> portability_rules();
std::span<const Rule> redundancy_rules();
std::span<const Rule> scatter_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> weight_rules();

// On each node, rules are tried in this order.
inline constexpr std::span<const Rule> (*kRuleFamilies[])() = {
    redundancy_rules, shape_rules,      arithmetic_rules,  cast_rules,
    movement_rules,   scatter_rules,    weight_rules,      conv1d_rules,
    gradient_rules,   collective_rules, portability_rules,
};

}  // namespace fluorite
