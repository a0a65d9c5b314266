#include "graph/structure/operators.h"

#include <algorithm>

namespace fluorite {

std::span<const StructureDef> control_operators() {
  static constexpr StructureDef kOps[] = {
      {"If", trace_if}, {"Loop", trace_loop}, {"Scan", trace_scan}};
  return kOps;
}

const StructureDef* find_structure(const Node& node) {
  if (!node.domain.empty()) return nullptr;
  for (const StructureFamily& family : kStructureFamilies) {
    const std::span<const StructureDef> rows = family.operators();
    const auto found = std::ranges::find(rows, node.origin.op_type, &StructureDef::name);
    if (found != rows.end()) return &*found;
  }
  return nullptr;
}

}  // namespace fluorite
