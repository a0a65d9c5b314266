#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "graph/rewrite/patch.h"

namespace fluorite {

// A trace shows the reason. A rule gives none where the node is nothing like its pattern.
struct NoMatch {
  std::string reason;
};

using Rewrite = std::variant<NoMatch, Patch>;

// Rows may share a name, to give one rule several roots.
struct Rule {
  std::string_view name;
  std::string_view root;  // An operator. Empty for every node.
  Rewrite (*propose)(const LinkedGraph&, const Node& root);
  // The root cannot be lowered, so the rule cannot be disabled, and it goes before any optional
  // one. Its patch may add guards, and a fault in it is an Error, not a refusal.
  bool is_required = false;
  bool is_for_export = false;  // It does a compiled model no good.
};

// The patch that puts an existing value in the place of the root's first output.
inline Patch forward(const LinkedGraph& graph, const Node& root, ValueId value) {
  return Patch(graph, root).giving(value);
}

}  // namespace fluorite
