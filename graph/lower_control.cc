// Bind, If and Loop. A body computes each result in a buffer of its own, and ends by moving that
// buffer to where the result is expected. So each buffer has one writer, and nothing is copied
// unless it came from outside or is needed twice.

#include <algorithm>
#include <utility>

#include "graph/body.h"
#include "graph/lowering.h"

namespace fluorite {
namespace {

// The trip count and the condition, or in its body the iteration number and the condition.
constexpr size_t kLoopControls = 2;

}  // namespace

void Lowering::add_control(const Node& node) {
  if (node.bodies.empty()) {
    add_bind(node);
  } else if (node.origin.op_type == "If") {
    add_if(node);
  } else {
    add_loop(node);
  }
  statements_->know(node.symbols);
}

void Lowering::add_bind(const Node& node) {
  statement::Bind bind{.buffer = buffer_of(node.input(0))};
  for (const Assignment& one : node.symbols) bind.symbols.push_back(one.symbol);
  buffers_[node.output()] = bind.buffer;
  statements_->add({std::move(bind)});
}

void Lowering::add_if(const Node& node) {
  Destinations results;
  for (size_t k = 0; k < node.outputs.size(); ++k) {
    const bool is_known = graph_.values[node.output(k)].is_known();
    results.push_back(is_known ? std::nullopt : std::optional(buffer_of(node.output(k))));
    if (!is_known) control_results_.insert(buffer_of(node.output(k)));
  }
  const auto branch = [&](const Body& body) {
    return lower_body(node, body, [] {}, [&] { return results; });
  };
  statements_->add({statement::If{.condition = node.bodies[0].condition,
                                  .then = branch(node.bodies[0]),
                                  .otherwise = branch(node.bodies[1])}});
  for (size_t k = 0; k < node.outputs.size(); ++k) write_formulas(node, node.output(k));
}

void Lowering::add_loop(const Node& node) {
  const Body& body = node.bodies.front();
  const size_t carried = own_input_count(node) - kLoopControls;
  for (size_t k = 0; k < node.outputs.size(); ++k)
    control_results_.insert(buffer_of(node.output(k)));

  Destinations results(body.outputs.size());  // The first is the condition.
  std::vector<statement::Move> starts;
  for (size_t k = 0; k < carried; ++k) {
    const BufferId current = buffer_of(node.output(k));
    results[1 + k] = buffers_[body.inputs[kLoopControls + k]] = current;
    const std::string name = program_.buffers[current].name + " (initial)";
    starts.push_back({compute(name, reading(node.input(kLoopControls + k)), &node), current});
  }
  for (const statement::Move& move : starts) statements_->add({move});
  statements_->add({statement::Assign{node.symbols}});

  const auto begin = [&] {
    statements_->know(node.symbols);
    write_formulas(node, body.inputs.front());
  };
  const auto end = [&] {
    for (size_t k = carried; k < node.outputs.size(); ++k) {
      add_scan_slice(node, body.outputs[1 + k], node.output(k));
    }
    return results;
  };
  loop_counters_.push_back(node.symbols.front().symbol);
  statements_->add({statement::Loop{body.condition, lower_body(node, body, begin, end)}});
  loop_counters_.pop_back();
}

Dim Lowering::add_symbol(std::string name) {
  Dim symbol = Dim::symbol(static_cast<int>(program_.bindings.size()), std::move(name));
  program_.bindings.push_back({.symbol = symbol, .source = Binding::Source::kStatement});
  for (Facts* facts : {&graph_.facts, &program_.facts}) facts->assume(at_most(0, symbol));
  return symbol;
}

void Lowering::bind(const Array& numbers, const Shape& symbols) {
  statements_->add({statement::Bind{numbers.buffer, symbols}});
  for (const Dim& symbol : symbols) statements_->know({{.symbol = symbol}});
}

BufferId Lowering::repeat(const Array& initial, std::vector<Assignment> starts,
                          const Dim& condition, const std::function<Turn(BufferId)>& turn) {
  const BufferId current = program_.add_buffer(program_.buffers[initial.buffer]);
  statements_->add({statement::Move{initial.buffer, current}});
  statements_->add({statement::Assign{std::move(starts)}});

  StatementBuilder body(program_, statements_, {}, std::make_shared<const Facts>(graph_.facts));
  StatementBuilder* const outer = std::exchange(statements_, &body);
  Turn next = turn(current);
  body.add({statement::Move{next.result.buffer, current}});
  body.add({statement::Assign{std::move(next.updates)}});
  statements_ = outer;
  statements_->add({statement::Loop{condition, std::move(body).finish()}});
  return current;
}

Statements Lowering::lower_body(const Node& node, const Body& body,
                                const std::function<void()>& begin,
                                const std::function<Destinations()>& end) {
  for (size_t k = 0; k < body.captures.size(); ++k) {
    buffers_[body.captures[k]] = buffer_of(node.input(own_input_count(node) + k));
  }
  const BufferId first_own = program_.buffers.size();
  StatementBuilder statements(program_, statements_, body.guards,
                              std::make_shared<const Facts>(body.facts));
  StatementBuilder* const outer_statements = std::exchange(statements_, &statements);
  Facts outer_facts = std::exchange(graph_.facts, body.facts);

  begin();
  add_nodes(body.nodes);
  hand_over(node, body, end(), first_own);
  if (!body.updates.empty()) statements.add({statement::Assign{body.updates}});

  graph_.facts = std::move(outer_facts);
  statements_ = outer_statements;
  return std::move(statements).finish();
}

// Every copy comes before any move, since a loop may permute what it carries.
void Lowering::hand_over(const Node& node, const Body& body, const Destinations& destinations,
                         BufferId first_own) {
  std::vector<statement::Move> moves;
  for (size_t k = 0; k < destinations.size(); ++k) {
    const std::optional<BufferId>& to = destinations[k];
    if (!to) continue;
    BufferId from = buffer_of(body.outputs[k]);
    if (from == *to) continue;
    const bool is_own =
        from >= first_own && program_.buffers[from].role == Buffer::Role::kIntermediate;
    if (!is_own || std::ranges::count(moves, from, &statement::Move::from) > 0) {
      from = compute(program_.buffers[*to].name + " (copy)", reading(body.outputs[k]), &node);
    }
    moves.push_back({from, *to});
  }
  for (const statement::Move& move : moves) statements_->add({move});
}

void Lowering::add_scan_slice(const Node& loop, ValueId slice, ValueId whole) {
  const Dim& iteration = loop.symbols.front().symbol;
  const Dim& count = graph_.values[whole].type.shape.front();
  Stage stage = reading(slice);
  stage.origins = {loop.origin};
  stage.store = {buffer_of(whole), stage.extents, axes(stage.extents.size())};
  stage.store.shape.insert(stage.store.shape.begin(),
                           graph_.facts.simplify(max(count, iteration + 1)));
  stage.store.index.insert(stage.store.index.begin(), iteration);

  Buffer& buffer = program_.buffers[stage.store.buffer];
  buffer.size = product(stage.store.shape);
  buffer.accumulates = true;
  statements_->launch({std::move(stage)});
}

// For the readers that want such a value in memory. Most use its formulas.
void Lowering::write_formulas(const Node& node, ValueId id) {
  const Value& value = graph_.values[id];
  if (value.formulas.empty()) return;
  std::vector<Stage> stages;
  for (const Dim& formula : value.formulas) {
    stages.push_back({.value = cast(value.type.element, Scalar::of(formula)),
                      .store = {buffer_of(id), {std::ssize(value.formulas)}, {std::ssize(stages)}},
                      .origins = {node.origin}});
  }
  statements_->launch(std::move(stages));
}

}  // namespace fluorite
