#include "graph/node.h"

#include <fmt/format.h>

namespace fluorite {

std::string describe(const Node& node) {
  if (!node.part_of.empty()) return fmt::format("{}, in its {}", node.part_of, node.origin.op_type);
  return fmt::format("node '{}' ({}, opset {})", node.origin.name, node.origin.op_type, node.opset);
}

}  // namespace fluorite
