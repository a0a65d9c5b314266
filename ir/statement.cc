#include "ir/statement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fluorite {
namespace {

class Printer {
 public:
  std::string text() && { return std::move(text_); }

  void operator()(const Statements& statements) {
    for (const Statement& statement : statements) std::visit(*this, statement.action);
  }

  void operator()(const statement::Run& run) { line(fmt::format("run block {}", run.block)); }

  void operator()(const statement::Bind& bind) {
    line(fmt::format("bind {} to b{}", to_string(bind.symbols), bind.buffer));
  }

  void operator()(const statement::Assign& assign) {
    std::vector<std::string> parts;
    for (const auto& [symbol, value] : assign.assignments) {
      parts.push_back(to_string(symbol) + " = " + to_string(value));
    }
    line(fmt::format("set {}", fmt::join(parts, ", ")));
  }

  void operator()(const statement::Move& move) {
    line(fmt::format("move b{} to b{}", move.from, move.to));
  }

  void operator()(const statement::If& choice) {
    nest("if " + to_string(choice.condition), choice.then);
    nest("else", choice.otherwise);
  }

  void operator()(const statement::Loop& loop) {
    nest("while " + to_string(loop.condition), loop.body);
  }

 private:
  void line(const std::string& text) { text_ += std::string(2 * depth_, ' ') + text + "\n"; }

  void nest(const std::string& head, const Statements& statements) {
    line(head);
    ++depth_;
    (*this)(statements);
    --depth_;
  }

  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

void for_each_statement(const Statements& statements,
                        const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : statements) {
    visit(statement);
    if (const auto* loop = statement.as<statement::Loop>()) for_each_statement(loop->body, visit);
    if (const auto* choice = statement.as<statement::If>()) {
      for_each_statement(choice->then, visit);
      for_each_statement(choice->otherwise, visit);
    }
  }
}

std::vector<BufferId> buffers_of(const Statement& statement) {
  if (const auto* bind = statement.as<statement::Bind>()) return {bind->buffer};
  if (const auto* move = statement.as<statement::Move>()) return {move->from, move->to};
  return {};
}

std::string to_string(const Statements& statements) {
  Printer print;
  print(statements);
  return std::move(print).text();
}

}  // namespace fluorite
