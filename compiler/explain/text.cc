#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/explain/phrases.h"

namespace fluorite {
namespace {

using phrase::text;
using phrase::texts;

std::string tensor(const Report& item) { return text(item["name"]) + ": " + phrase::type(item); }

std::string value(const Report& item) {
  return fmt::format("{:<20} {}", text(item["operator"]), tensor(item));
}

std::string guard(const Report& item) {
  return fmt::format("{} for {}", text(item["condition"]), text(item["for"]));
}

std::string rule(const Report& item) {
  return fmt::format("{:<20} {}", text(item["rule"]), fmt::join(texts(item["nodes"]), ", "));
}

std::string names(const Report& tensors) {
  std::vector<std::string> list;
  for (const Report& item : tensors) list.push_back(text(item["name"]));
  return fmt::to_string(fmt::join(list, ", "));
}

std::string dataflow(const Report& kernel) {
  return fmt::format("{} = {}({})", names(kernel["writes"]), text(kernel["kind"]),
                     names(kernel["reads"]));
}

std::string amount(const Report& item, std::string_view unit) {
  const std::string typical = phrase::quantity(item["typical"], unit);
  return item["formula"] == item["typical"].dump() ? typical
                                                   : typical + " = " + text(item["formula"]);
}

std::string kernel(const Report& item, size_t number) {
  std::string lines = fmt::format("#{} {}", number, dataflow(item));
  const auto add = [&](std::string_view label, const std::string& rest) {
    lines += fmt::format("\n      {:<16} {}", label, rest);
  };
  for (size_t k = 0; k < item["nodes"].size(); ++k)
    add(text(item["operators"][k]), text(item["nodes"][k]));
  for (const Report& condition : item["runs"]) add("runs:", text(condition));
  for (const Report& schedule : item["schedules"]) add("schedule:", text(schedule));
  add("work:", amount(item["flops"], "FLOP"));
  add("memory:", amount(item["bytes"], "B"));
  return lines;
}

std::string action(const Report& step) {
  if (step.contains("kernel")) return "launch #" + step["kernel"].dump();
  if (step.contains("enter")) return text(step["enter"]) + ":";
  if (step.contains("assign")) return text(step["assign"]) + " = " + text(step["value"]);
  if (step.contains("bind")) return text(step["bind"]) + " = read " + text(step["from"]["name"]);
  return text(step["to"]["name"]) + " = take " + text(step["move"]["name"]);
}

std::string step(const Report& item) {
  return std::string(2 * item["depth"].get<size_t>(), ' ') + action(item);
}

std::string intermediate(const Report& item) {
  const char* place = item.contains("slot") ? "slot" : "segment";
  return fmt::format("{} in {} {}", tensor(item), place, item[place].dump());
}

std::string refusal(const Report& item) { return text(item["name"]) + ": " + text(item["reason"]); }

std::string total(const Report& report) {
  double flops = 0, bytes = 0;
  for (const Report& item : report["kernels"]) {
    flops += item["flops"]["typical"].get<double>();
    bytes += item["bytes"]["typical"].get<double>();
  }
  std::vector<std::string> sizes;
  for (const Report& size : report["sizes"]) {
    sizes.push_back(text(size["symbol"]) + "=" + size["value"].dump());
  }
  return fmt::format("One launch of each kernel: {} and {}{}{}\n", phrase::quantity(flops, "FLOP"),
                     phrase::quantity(bytes, "B"), sizes.empty() ? "" : ", at ",
                     fmt::join(sizes, ", "));
}

}  // namespace

std::string as_text(const Report& report) {
  std::string lines;
  const auto section = [&](std::string_view title, const char* key, auto describe) {
    if (report[key].empty()) return;
    lines += fmt::format("{} ({})\n", title, report[key].size());
    for (const Report& item : report[key]) lines += fmt::format("  {}\n", describe(item));
    lines += "\n";
  };
  section("Inputs", "inputs", tensor);
  section("Outputs", "outputs", tensor);
  section("Values", "values", value);
  section("Guards", "guards", guard);
  section("Rules that fired", "rules", rule);
  section("Kernels that run once, at load", "load_time_kernels", dataflow);
  section("Kernels", "kernels", [n = 0](const Report& item) mutable { return kernel(item, n++); });
  if (report["control_flow"].size() > report["kernels"].size()) {
    section("Control flow", "control_flow", step);
  }
  section("Intermediate buffers", "intermediates", intermediate);
  section("Why values are stored, not fused", "refused_fusions", refusal);
  return lines + total(report);
}

}  // namespace fluorite
