#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "compiler/explain/cost.h"
#include "compiler/explain/explain.h"
#include "schedules/autoschedulers/attempt.h"

namespace fluorite {
namespace {

using Strings = std::vector<std::string>;

template <typename Range, typename Function>
Report list_of(const Range& items, Function describe) {
  Report list = Report::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

Report tensor(const std::string& name, DType type, const Shape& shape) {
  const auto extent = [](const Dim& dim) { return to_string(dim); };
  return {{"name", name}, {"type", to_string(type)}, {"shape", list_of(shape, extent)}};
}

template <typename Origins>
Report with_nodes(Report item, const Origins& origins) {
  item["nodes"] = list_of(origins, [](const Origin& origin) { return origin.name; });
  item["operators"] = list_of(origins, [](const Origin& origin) { return origin.op_type; });
  return item;
}

// Dims spell "and" as min, and "or" as max.
std::string condition_text(const Dim& condition) {
  const Atom* atom = condition.atom();
  if (!atom || (atom->kind != Atom::Kind::kMin && atom->kind != Atom::Kind::kMax)) {
    return to_string(condition);
  }
  Strings parts;
  for (const Dim& part : atom->args) parts.push_back(condition_text(part));
  return fmt::format("({})", fmt::join(parts, atom->kind == Atom::Kind::kMin ? " and " : " or "));
}

Report guard(const Guard& guard) {
  return {{"condition", condition_text(guard.condition)}, {"for", guard.subject}};
}

Report rule(const Firing& firing) { return with_nodes({{"rule", firing.rule}}, firing.nodes); }

Report schedules(const Launch& launch) {
  Strings distinct;
  for (const auto& attempt : launch.attempts) distinct.push_back(to_string(*attempt));
  for (const Call& call : launch.calls) {
    const std::string text = to_string(*call.schedule);
    if (std::ranges::find(distinct, text) == distinct.end()) distinct.push_back(text);
  }
  return distinct;
}

class Reporter {
 public:
  explicit Reporter(const Plan& plan) : plan_(plan), program_(plan.scheduled.program) {
    const Sizes typical = typical_sizes(program_);
    sizes_ = sizes_passing_guards(program_, typical).value_or(typical);
    for (const Value& value : plan.model.values) values_.emplace(value.name, &value);
    for (const char* list : {"values", "kernels", "load_time_kernels", "control_flow"}) {
      report_[list] = Report::array();
    }
  }

  Report run() && {
    const auto port = [&](const Port& port) {
      Report item = tensor(port.name, program_.buffers[port.buffer].type, port.shape);
      item["buffer"] = port.buffer;
      return item;
    };
    add_values(plan_.model.nodes);
    add_statements(program_.statements, {});
    Report all = {
        {"target", plan_.machine.name},
        {"sizes", list_of(program_.bindings, [&](auto& binding) { return size(binding); })},
        {"inputs", list_of(program_.inputs, port)},
        {"outputs", list_of(program_.outputs, port)},
        {"guards", guards()},
        {"rules", list_of(plan_.rewrites, rule)}};
    all.update(report_);
    all["intermediates"] = placements(plan_.memory.slots, "slot");
    for (Report& item : placements(plan_.memory.segments, "segment")) {
      all["intermediates"].push_back(std::move(item));
    }
    all["refused_fusions"] = list_of(plan_.refusals, [&](const auto& entry) {
      Report item = buffer(entry.first);
      item["reason"] = entry.second.reason;
      return item;
    });
    return all;
  }

 private:
  Report size(const Binding& binding) const {
    return {{"symbol", to_string(binding.symbol)}, {"value", value_at(binding.symbol, sizes_)}};
  }

  Report guards() const {
    Report list = list_of(program_.guards, guard);
    for (const BasicBlock& block : program_.blocks) {
      for (const Guard& late : block.guards) list.push_back(guard(late));
    }
    return list;
  }

  // One that holds no value of the model, such as packed weights, is flat.
  Report buffer(BufferId id) const {
    const Buffer& buffer = program_.buffers[id];
    const auto value = values_.find(buffer.name);
    Report item = tensor(buffer.name, buffer.type,
                         value == values_.end() ? Shape{buffer.size} : value->second->type.shape);
    item["buffer"] = id;
    return item;
  }

  Report placements(const std::map<BufferId, size_t>& places, const char* kind) const {
    return list_of(places, [&](const auto& entry) {
      Report item = buffer(entry.first);
      item[kind] = entry.second;
      return item;
    });
  }

  Report amount(const Dim& formula) const {
    return {{"formula", to_string(formula)}, {"typical", value_at(formula, sizes_)}};
  }

  Report kernel(const Launch& launch, Strings conditions) const {
    std::set<Origin> origins;
    std::set<BufferId> reads, writes;
    StageKind kind = StageKind::kGather;
    for (const Stage& stage : launch.kernel.stages) {
      origins.insert(stage.origins.begin(), stage.origins.end());
      kind = std::max(kind, stage.kind());
    }
    for (const Call& call : launch.calls) {
      writes.insert(call.bound.buffers.front());
      reads.insert(call.bound.buffers.begin() + 1, call.bound.buffers.end());
    }
    if (const Stage& only = launch.kernel.stages.front();
        launch.kernel.stages.size() == 1 && only.active != 1) {
      conditions.push_back("if " + condition_text(only.active));
    }
    constexpr std::array kKinds = {"gather", "reduce", "contract", "irregular"};
    const auto buffers = [&](const std::set<BufferId>& ids) {
      return list_of(ids, [&](BufferId id) { return buffer(id); });
    };
    const Cost cost = cost_of(launch.kernel, program_, sizes_);
    return with_nodes({{"kind", kKinds.at(static_cast<size_t>(kind))},
                       {"runs", conditions},
                       {"reads", buffers(reads)},
                       {"writes", buffers(writes)},
                       {"schedules", schedules(launch)},
                       {"flops", amount(cost.flops)},
                       {"bytes", amount(cost.bytes)}},
                      origins);
  }

  void add_values(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      for (const Body& body : node.bodies) add_values(body.nodes);
      for (const std::optional<ValueId>& id : node.outputs) {
        if (!id) continue;
        const Value& value = plan_.model.values[*id];
        Report item = tensor(value.name, value.type.element, value.type.shape);
        item["operator"] = node.origin.op_type;
        report_["values"].push_back(std::move(item));
      }
    }
  }

  // `conditions` are those of the branches and loops around the statements.
  void add_statements(const Statements& statements, const Strings& conditions) {
    const auto add_step = [&](Report step) {
      step["depth"] = conditions.size();
      report_["control_flow"].push_back(std::move(step));
    };
    const auto add_nested = [&](const std::string& condition, const Statements& inner) {
      add_step({{"enter", condition}});
      Strings all = conditions;
      all.push_back(condition);
      add_statements(inner, all);
    };
    for (const Statement& step : statements) {
      if (const auto* run = step.as<statement::Run>()) {
        for (const size_t number : add_kernels(run->block, conditions))
          add_step({{"kernel", number}});
      } else if (const auto* bind = step.as<statement::Bind>()) {
        add_step({{"bind", to_string(bind->symbols)}, {"from", buffer(bind->buffer)}});
      } else if (const auto* assign = step.as<statement::Assign>()) {
        for (const auto& [symbol, value] : assign->assignments) {
          add_step({{"assign", to_string(symbol)}, {"value", to_string(value)}});
        }
      } else if (const auto* move = step.as<statement::Move>()) {
        add_step({{"move", buffer(move->from)}, {"to", buffer(move->to)}});
      } else if (const auto* branch = step.as<statement::If>()) {
        add_nested("if " + condition_text(branch->condition), branch->then);
        add_nested("unless " + condition_text(branch->condition), branch->otherwise);
      } else if (const auto* loop = step.as<statement::Loop>()) {
        add_nested("while " + condition_text(loop->condition), loop->body);
      }
    }
  }

  // Gives the numbers of those that a run launches.
  std::vector<size_t> add_kernels(BlockId block, const Strings& conditions) {
    std::vector<size_t> numbers;
    for (const Launch& launch : plan_.scheduled.launches_in(block)) {
      if (launch.calls.empty()) continue;
      const bool at_load = program_.runs_at_load(launch.kernel);
      Report& list = report_[at_load ? "load_time_kernels" : "kernels"];
      if (!at_load) numbers.push_back(list.size());
      list.push_back(kernel(launch, at_load ? Strings() : conditions));
    }
    return numbers;
  }

  const Plan& plan_;
  const Program& program_;
  Sizes sizes_;
  std::map<std::string, const Value*> values_;
  Report report_;
};

}  // namespace

Report report_on(const Plan& plan) { return Reporter(plan).run(); }

std::string as_json(const Report& report) {
  // A model's names need not be UTF-8.
  return report.dump(2, ' ', false, Report::error_handler_t::replace) + "\n";
}

}  // namespace fluorite
