#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "ir/scalar.h"

namespace fluorite {

// An index into Program::blocks.
using BlockId = size_t;

struct Assignment {
  Dim symbol;
  Dim value;
};

// One step that the host takes.
struct Statement;
using Statements = std::vector<Statement>;

namespace statement {

// Checks a block's guards, then launches its kernels.
struct Run {
  BlockId block = 0;
};

// Waits for a buffer of integers or bools, and names its elements. The symbols are consecutive.
struct Bind {
  BufferId buffer = 0;
  std::vector<Dim> symbols;
};

// Every value is computed before any symbol changes.
struct Assign {
  std::vector<Assignment> assignments;
};

// Hands a buffer's memory to another, without copying. `from` is undefined afterwards.
struct Move {
  BufferId from = 0, to = 0;
};

struct If {
  Dim condition;
  Statements then, otherwise;
};

// Tests the condition before each iteration.
struct Loop {
  Dim condition;
  Statements body;
};

}  // namespace statement

struct Statement {
  std::variant<statement::Run, statement::Bind, statement::Assign, statement::Move, statement::If,
               statement::Loop>
      action;

  template <typename Action>
  const Action* as() const {
    return std::get_if<Action>(&action);
  }
};

// Visits each statement, and then those inside it.
void for_each_statement(const Statements& statements,
                        const std::function<void(const Statement&)>& visit);

// The buffers that a Bind or a Move uses.
std::vector<BufferId> buffers_of(const Statement& statement);

// One indented line for each statement. Buffers appear by number.
std::string to_string(const Statements& statements);

}  // namespace fluorite
