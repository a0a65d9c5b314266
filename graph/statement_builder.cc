#include "graph/statement_builder.h"

#include <algorithm>
#include <utility>

#include "ir/error.h"

namespace fluorite {

StatementBuilder::StatementBuilder(Program& program, const StatementBuilder* outer,
                                   std::vector<Guard> guards, std::shared_ptr<const Facts> facts)
    : program_(program), outer_(outer), waiting_(std::move(guards)), facts_(std::move(facts)) {
  if (!outer) open_block();  // The program's first block runs before any other statement.
  place_ready_guards();
}

bool StatementBuilder::is_known(const Dim& dim) const {
  return std::ranges::all_of(atoms_of(dim), [&](const AtomPtr& atom) {
    if (atom->kind != Atom::Kind::kSymbol || !program_.is_late(Dim(atom))) return true;
    return known_.contains(atom->id) || (outer_ && outer_->is_known(Dim(atom)));
  });
}

// A message may show more than its guard tests. What has no value yet stays a formula.
Message StatementBuilder::without_unknowns(const Message& message) const {
  Message result = "";
  for (const Message::Part& part : message.parts()) {
    const Dim* dim = std::get_if<Dim>(&part);
    if (dim && is_known(*dim)) {
      result += Message("{}", {*dim});
    } else {
      result += Message("{}", {dim ? to_string(*dim) : std::get<std::string>(part)});
    }
  }
  return result;
}

void StatementBuilder::open_block() {
  if (!statements_.empty() && statements_.back().as<statement::Run>()) return;
  statements_.push_back({statement::Run{program_.blocks.size()}});
  program_.blocks.push_back({.facts = facts_});
}

void StatementBuilder::place_ready_guards() {
  for (Guard& guard : std::exchange(waiting_, {})) {
    if (!is_known(guard.condition)) {
      waiting_.push_back(std::move(guard));
      continue;
    }
    open_block();
    guard.cause = without_unknowns(guard.cause);
    program_.blocks.back().guards.push_back(std::move(guard));
  }
}

void StatementBuilder::know(const std::vector<Assignment>& symbols) {
  for (const Assignment& one : symbols) known_.insert(one.symbol.atom()->id);
  place_ready_guards();
}

void StatementBuilder::launch(std::vector<Stage> stages) {
  open_block();
  program_.kernels.push_back({.stages = std::move(stages), .block = program_.blocks.size() - 1});
}

void StatementBuilder::add(Statement statement) { statements_.push_back(std::move(statement)); }

Statements StatementBuilder::finish() && {
  ensure(waiting_.empty(), "a scope binds every symbol of its guards");
  return std::move(statements_);
}

}  // namespace fluorite
