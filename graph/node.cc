#include "graph/node.h"

#include <fmt/format.h>

namespace fluorite {

std::string describe(const Node& node) {
  return fmt::format("node '{}' ({}, opset {})", node.origin.name, node.origin.op_type, node.opset);
}

}  // namespace fluorite
