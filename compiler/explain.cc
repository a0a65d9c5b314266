#include "compiler/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

namespace fluorite {
namespace {

using Json = nlohmann::ordered_json;
using Strings = std::vector<std::string>;

Json ports_json(const std::vector<Port>& ports, const Program& program) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Strings shape;
    for (const Dim& extent : port.shape) shape.push_back(to_string(extent));
    list.push_back({{"name", port.name},
                    {"type", to_string(program.buffers[port.buffer].type)},
                    {"shape", shape}});
  }
  return list;
}

Json kernel_json(const Launch& launch, const Program& program) {
  std::set<Origin> origins;
  for (const Stage& stage : launch.kernel.stages) {
    origins.insert(stage.origins.begin(), stage.origins.end());
  }
  Strings nodes, operators, schedules;
  for (const Origin& origin : origins) {
    nodes.push_back(origin.name);
    operators.push_back(origin.op_type);
  }
  for (const Call& call : launch.calls) {
    const std::string text = to_string(*call.schedule);
    if (std::ranges::find(schedules, text) == schedules.end()) schedules.push_back(text);
  }
  constexpr std::array kKinds = {"gather", "reduce", "contract"};
  const Stage& first = launch.kernel.stages.front();
  return {{"kind", kKinds.at(static_cast<size_t>(first.kind()))},
          {"writes", program.buffers[first.store.buffer].name},
          {"nodes", nodes},
          {"operators", operators},
          {"schedules", schedules}};
}

Json report(const Plan& plan) {
  const Program& program = plan.scheduled.program;
  Json all = {{"target", plan.machine.name},
              {"inputs", ports_json(program.inputs, program)},
              {"outputs", ports_json(program.outputs, program)}};
  for (const char* list : {"guards", "kernels", "load_time_kernels", "intermediates"}) {
    all[list] = Json::array();
  }
  for (const Guard& guard : program.guards) {
    all["guards"].push_back({{"condition", to_string(guard.condition)}, {"for", guard.subject}});
  }
  for (const Launch& launch : plan.scheduled.launches) {
    if (launch.calls.empty()) continue;
    all[program.runs_at_load(launch.kernel) ? "load_time_kernels" : "kernels"].push_back(
        kernel_json(launch, program));
  }
  for (const auto& [id, slot] : plan.memory.slots) {
    const Buffer& buffer = program.buffers[id];
    all["intermediates"].push_back({{"name", buffer.name},
                                    {"type", to_string(buffer.type)},
                                    {"elements", to_string(buffer.size)},
                                    {"slot", slot}});
  }
  return all;
}

std::string text(const Json& value) { return value.get<std::string>(); }

std::string port_text(const Json& port) {
  return fmt::format("{}: {}[{}]", text(port["name"]), text(port["type"]),
                     fmt::join(port["shape"].get<Strings>(), ", "));
}

std::string guard_text(const Json& guard) {
  return fmt::format("{} for {}", text(guard["condition"]), text(guard["for"]));
}

std::string kernel_text(const Json& kernel) {
  std::string lines = fmt::format("{} -> {}", text(kernel["kind"]), text(kernel["writes"]));
  for (size_t k = 0; k < kernel["nodes"].size(); ++k) {
    lines += fmt::format("\n    {:<20} {}", text(kernel["operators"][k]), text(kernel["nodes"][k]));
  }
  for (const Json& schedule : kernel["schedules"]) lines += "\n    schedule: " + text(schedule);
  return lines;
}

std::string intermediate_text(const Json& buffer) {
  return fmt::format("{}: {}[{}] in slot {}", text(buffer["name"]), text(buffer["type"]),
                     text(buffer["elements"]), buffer["slot"].get<size_t>());
}

}  // namespace

std::string explain(const Plan& plan) {
  const Json all = report(plan);
  std::string lines;
  const auto section = [&](std::string_view title, const char* key, auto describe) {
    lines += fmt::format("{} ({})\n", title, all[key].size());
    for (const Json& item : all[key]) lines += fmt::format("  {}\n", describe(item));
  };
  section("Inputs", "inputs", port_text);
  section("Outputs", "outputs", port_text);
  section("Guards", "guards", guard_text);
  section("Kernels", "kernels", kernel_text);
  section("Kernels that run once, at load", "load_time_kernels",
          [](const Json& kernel) { return text(kernel["writes"]); });
  section("Intermediate buffers", "intermediates", intermediate_text);
  return lines;
}

std::string explain_as_json(const Plan& plan) {
  // A model's names need not be UTF-8.
  return report(plan).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fluorite
