#include "graph/structure/operators.h"

#include <algorithm>

namespace fluorite {

const StructureDef* find_structure(const Node& node) {
  static constexpr StructureDef kControlFlow[] = {{"If", trace_if}, {"Loop", trace_loop}};
  if (!node.domain.empty()) return nullptr;
  for (const auto family : {std::span<const StructureDef>(kControlFlow), sequence_operators()}) {
    const auto found = std::ranges::find(family, node.origin.op_type, &StructureDef::name);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

}  // namespace fluorite
