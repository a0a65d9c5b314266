#pragma once

#include <memory>
#include <set>
#include <vector>

#include "ir/program.h"

namespace fluorite {

// Collects the statements of one scope: a graph, a branch or the body of a loop. It groups kernels
// into the program's blocks, and gives each guard to the first block that knows all its symbols.
class StatementBuilder {
 public:
  // Null `facts` are the program's. `outer` is null for the graph itself.
  StatementBuilder(Program& program, const StatementBuilder* outer, std::vector<Guard> guards,
                   std::shared_ptr<const Facts> facts);

  // From now on these late symbols have their values.
  void know(const std::vector<Assignment>& symbols);
  void launch(std::vector<Stage> stages);
  void add(Statement statement);
  Statements finish() &&;

 private:
  bool is_known(const Dim& dim) const;
  Message without_unknowns(const Message& message) const;
  void open_block();
  void place_ready_guards();

  Program& program_;
  const StatementBuilder* outer_;
  std::vector<Guard> waiting_;
  std::shared_ptr<const Facts> facts_;
  std::set<int> known_;
  Statements statements_;
};

}  // namespace fluorite
