#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "graph/host.h"
#include "graph/op_def.h"
#include "graph/statement_builder.h"

namespace fluorite {

// The state of lower_to_stages. lower.cc has the operators and ports, and lower_control.cc the
// rest.
class Lowering final : public Host {
 public:
  explicit Lowering(const Graph& graph);
  Program run() &&;

 private:
  Dim add_symbol(std::string name) override;
  void bind(const Array& numbers, const Shape& symbols) override;
  BufferId repeat(const Array& initial, std::vector<Assignment> starts, const Dim& condition,
                  const std::function<Turn(BufferId)>& turn) override;
  std::vector<Dim> loop_counters() const override { return loop_counters_; }

  // Made on first use, so that constants which served only as shapes get none.
  BufferId buffer_of(ValueId id);
  // Adds a buffer, and the kernel in which `stage` fills it.
  BufferId compute(std::string name, Stage stage, const Node* origin);
  // The stage that reads every element of a value. It has no store yet.
  Stage reading(ValueId id);

  void add_input(const Input& input);
  void add_nodes(const std::vector<Node>& nodes);
  void add_operator(const Node& node);
  void add_index_check(const OpView& op, const IndexOperand& operand);
  void add_output(ValueId id);

  void add_control(const Node& node);
  void add_bind(const Node& node);
  void add_if(const Node& node);
  void add_loop(const Node& node);
  // Lowers a body, whose inputs `begin` sets up, and whose results go to the buffers that `end`
  // gives, where it gives one.
  using Destinations = std::vector<std::optional<BufferId>>;
  Statements lower_body(const Node& node, const Body& body, const std::function<void()>& begin,
                        const std::function<Destinations()>& end);
  void hand_over(const Node& node, const Body& body, const Destinations& destinations,
                 BufferId first_own);
  void add_scan_slice(const Node& loop, ValueId slice, ValueId whole);
  void write_formulas(const Node& node, ValueId id);

  const Graph& source_;
  Graph graph_;  // A copy, whose facts are those of the scope being lowered.
  Program program_;
  StatementBuilder* statements_ = nullptr;
  std::vector<std::optional<BufferId>> buffers_;  // By ValueId.
  std::vector<const Node*> producers_;            // By ValueId.
  std::set<BufferId> control_results_;            // No kernel of their own scope writes these.
  std::vector<Dim> loop_counters_;
};

}  // namespace fluorite
