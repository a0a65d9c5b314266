#include "graph/rewrite/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "graph/body.h"
#include "graph/rewrite/admission.h"
#include "graph/rewrite/masks.h"
#include "graph/rewrite/rules/families.h"
#include "graph/rewrite/worklist.h"
#include "graph/unique_names.h"

namespace fluorite {
namespace {

// How many consumers away from a value the root of a pattern that contains it may be.
constexpr int kPatternDepth = 3;

bool is_disabled(std::string_view name, const RewriteOptions& options) {
  return options.disabled.contains(kAllRules) || options.disabled.contains(name);
}

class Driver {
 public:
  Driver(Graph graph, const RewriteOptions& options, UniqueNames& names, bool is_body)
      : graph_(std::move(graph), options.replicas, is_body), options_(options), names_(names) {
    for (NodeId id = 0; id < graph_.node_count(); ++id) welcome(id);
  }

  Rewritten run() && {
    while (const std::optional<NodeId> id = next()) {
      if (!graph_.is_alive(*id) || is_control(graph_.node(*id))) continue;
      if (!apply_a_rule(*id)) graph_.remember(*id);
    }
    return {.graph = std::move(graph_).finish(), .firings = std::move(firings_)};
  }

 private:
  const std::vector<const Rule*>& rules_for(const std::string& op_type) {
    const auto [entry, is_new] = rules_.try_emplace(op_type);
    if (!is_new) return entry->second;
    for (const auto family : kRuleFamilies) {
      for (const Rule& rule : family()) {
        const bool is_on = rule.is_required || !is_disabled(rule.name, options_);
        if (is_on && (options_.is_for_export || !rule.is_for_export) &&
            (rule.root.empty() || rule.root == op_type))
          entry->second.push_back(&rule);
      }
    }
    return entry->second;
  }

  Rewrite propose(const Rule& rule, const Node& root) const try {
    return rule.propose(graph_, root);
  } catch (const Error& error) {
    if (rule.is_required) throw;
    return NoMatch{error.what()};
  }

  bool apply_a_rule(NodeId id) {
    const Node& root = graph_.node(id);
    for (const Rule* rule : rules_for(root.origin.op_type)) {
      const Rewrite proposal = propose(*rule, root);
      const Patch* patch = std::get_if<Patch>(&proposal);
      const ValueId first_new = graph_.graph().values.size();
      const std::optional<NoMatch> refusal =
          patch ? admit(graph_, root, *patch, rule->is_required) : std::get<NoMatch>(proposal);
      if (!refusal) {
        trace(*rule, root, "fired");
        firings_.push_back({rule->name, commit(id, *patch, first_new)});
        return true;
      }
      if (!refusal->reason.empty()) trace(*rule, root, "refused: " + refusal->reason);
    }
    return false;
  }

  void trace(const Rule& rule, const Node& root, const std::string& outcome) const {
    if (options_.trace)
      options_.trace(fmt::format("{} on {} {}", rule.name, describe(root), outcome));
  }

  // Gives the nodes that it removed.
  std::vector<Origin> commit(NodeId root, const Patch& patch, ValueId first_new) {
    name_values(graph_.node(root), patch, first_new);
    const NodeId first_added = graph_.node_count();
    for (const Node& node : patch.nodes()) welcome(graph_.add(node, graph_.place(root)));
    for (size_t k = 0; k < patch.results().size(); ++k) {
      const std::optional<ValueId>&old = graph_.node(root).outputs[k], &result = patch.results()[k];
      if (!old || !result) continue;
      wake_users(*old, kPatternDepth);
      graph_.replace_uses(*old, *result);
    }
    LinkedGraph::Removal removal = graph_.remove(root);
    for (NodeId added = graph_.node_count(); added-- > first_added;) {
      if (graph_.is_alive(added) && graph_.is_unused(graph_.node(added))) graph_.remove(added);
    }
    for (const ValueId id : removal.down_to_one_use) wake_users(id, kPatternDepth);
    return std::move(removal.nodes);
  }

  // A new result takes over the name of the one that it stands for.
  void name_values(const Node& root, const Patch& patch, ValueId first_new) {
    std::vector<Value>& values = graph_.graph().values;
    std::vector<bool> is_named(values.size() - first_new);
    std::string stem = root.origin.op_type;
    for (size_t k = patch.results().size(); k-- > 0;) {
      const std::optional<ValueId>&old = root.outputs[k], &result = patch.results()[k];
      if (!old || !result) continue;
      stem = values[*old].name;
      if (*result < first_new) continue;
      values[*result].name = stem;
      is_named[*result - first_new] = true;
    }
    for (ValueId id = first_new; id < values.size(); ++id) {
      if (is_named[id - first_new]) continue;
      values[id].name = names_.claim(values[id].name.empty() ? stem : values[id].name);
    }
  }

  // Patterns reach further than a node's operands only through values that have one use.
  void wake_users(ValueId id, int depth) {
    for (const NodeId user : graph_.users(id)) {
      if (!worklist_.push(user, graph_.place(user)) || depth == 1) continue;
      for (const std::optional<ValueId>& result : graph_.node(user).outputs) {
        if (result && graph_.use_count(*result) == 1) wake_users(*result, depth - 1);
      }
    }
  }

  // A Gradient must see the graph as its author wrote it: optional rules merge and fold its
  // variables away. So nodes that have a required rule go first.
  void welcome(NodeId id) {
    const auto& rules = rules_for(graph_.node(id).origin.op_type);
    Worklist& list = std::ranges::any_of(rules, &Rule::is_required) ? urgent_ : worklist_;
    list.push(id, graph_.place(id));
  }

  std::optional<NodeId> next() {
    const std::optional<NodeId> id = urgent_.pop();
    return id ? id : worklist_.pop();
  }

  LinkedGraph graph_;
  const RewriteOptions& options_;
  UniqueNames& names_;
  std::map<std::string, std::vector<const Rule*>> rules_;  // By operator.
  Worklist urgent_, worklist_;
  std::vector<Firing> firings_;
};

// Bodies go first, since what they no longer capture may be dead outside.
void rewrite_scope(Graph& graph, const RewriteOptions& options, UniqueNames& names, bool is_body,
                   std::vector<Firing>& firings) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (Node& node : nodes) {
    for (Body& body : node.bodies) {
      const BodyScope scope(graph, body);
      rewrite_scope(graph, options, names, true, firings);
    }
    if (!node.bodies.empty()) drop_unused_captures(node);
  }
  graph.nodes = std::move(nodes);

  Rewritten result = Driver(std::move(graph), options, names, is_body).run();
  graph = std::move(result.graph);
  std::ranges::move(result.firings, std::back_inserter(firings));
}

}  // namespace

Rewritten rewrite(Graph graph, const RewriteOptions& options) {
  std::vector<Firing> firings = std::exchange(graph.firings, {});
  UniqueNames names;
  for (const Value& value : graph.values) names.claim(value.name);
  rewrite_scope(graph, options, names, false, firings);
  // After the rules, which leave less between a gather and its scatter.
  if (!options.is_for_export && !is_disabled(kMaskToWhere, options)) {
    const std::vector<Firing> lifted = turn_masks_to_wheres(graph);
    std::ranges::copy(lifted, std::back_inserter(firings));
    if (!lifted.empty()) rewrite_scope(graph, options, names, false, firings);
  }
  return {.graph = std::move(graph), .firings = std::move(firings)};
}

std::vector<std::string> optional_rule_names() {
  std::vector<std::string> names;
  for (const auto family : kRuleFamilies) {
    for (const Rule& rule : family()) {
      if (!rule.is_required && std::ranges::count(names, rule.name) == 0) {
        names.emplace_back(rule.name);
      }
    }
  }
  names.emplace_back(kMaskToWhere);
  return names;
}

}  // namespace fluorite
