#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace fluorite {

// Disabling this disables every optional rule.
inline constexpr std::string_view kAllRules = "rewrite";

struct RewriteOptions {
  std::set<std::string, std::less<>> disabled;    // Names that are not rules' are ignored.
  std::optional<int64_t> replicas;                // How many processes an AllReduce sums over.
  std::function<void(const std::string&)> trace;  // Hears of each firing and each refusal.
};

// One application of a rule.
struct Firing {
  std::string_view rule;
  std::vector<Origin> nodes;  // The one that it replaced, then those that became unused.
};

struct Rewritten {
  Graph graph;
  std::vector<Firing> firings;  // In order.
};

// Applies rules until none matches. Outputs keep their names and types, and all guards stay, those
// of removed nodes too.
Rewritten rewrite(Graph graph, const RewriteOptions& options);

// Those that can be disabled, in the order in which they are tried.
std::vector<std::string> optional_rule_names();

}  // namespace fluorite
