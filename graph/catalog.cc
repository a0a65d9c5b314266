#include "graph/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "graph/onnx/function_body.h"
#include "graph/ops/families.h"
#include "graph/structure/composite.h"
#include "graph/structure/operators.h"

namespace fluorite {

std::string operator_table() {
  std::map<std::string_view, std::set<std::string>> families;
  std::set<std::string> listed;
  const auto list = [&](std::string_view family, std::string_view domain, std::string_view name) {
    const std::string full = fmt::format("{}{}{}", domain, domain.empty() ? "" : ".", name);
    if (listed.insert(full).second) families[family].insert(full);
  };

  list("Creation", "", "Constant");
  for (const Family& family : kFamilies) {
    for (const OpDef& def : family.operators()) list(family.title, def.domain, def.name);
  }
  for (const StructureFamily& family : kStructureFamilies) {
    for (const StructureDef& def : family.operators()) list(family.title, "", def.name);
  }
  for (const CompositeDef& def : composite_operators()) list("Composites", "", def.name);
  for (const auto& [domain, name] : operators_with_function_bodies())
    list("Composites", domain, name);

  std::string table = "| Family | Operators |\n|---|---|\n";
  for (const auto& [title, names] : families) {
    table += fmt::format("| {} | {} |\n", title, fmt::join(names, ", "));
  }
  return table;
}

}  // namespace fluorite
