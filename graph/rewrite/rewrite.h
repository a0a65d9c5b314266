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
  std::set<std::string, std::less<>> disabled;  // Names that are not rules' are ignored.
  std::optional<int64_t> replicas;              // How many processes an AllReduce sums over.
  bool is_for_export = false;
  std::function<void(const std::string&)> trace;  // Hears of each firing and each refusal.
};

struct Rewritten {
  Graph graph;
  std::vector<Firing> firings;  // In order.
};

// Applies rules until none matches, in bodies too. Outputs keep their names and types, and all
// guards stay, those of removed nodes too. The firings begin with those that the graph came with.
Rewritten rewrite(Graph graph, const RewriteOptions& options);

// Those that can be disabled, in the order in which they are tried.
std::vector<std::string> optional_rule_names();

}  // namespace fluorite
