#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/guard.h"

namespace fluorite {

// Any bytes as a C string literal. It is also safe in a // comment.
std::string c_string(std::string_view text);

// A format under which printf prints `text`.
std::string printf_literal(const std::string& text);

// Writes C, and with it the statements that compute Dims. Each is computed once, into the frame's
// `dims`, which generated functions call `d`.
class CWriter {
 public:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    const std::string text = fmt::format(format, std::forward<Args>(args)...);
    code_ += text.empty() ? "\n" : std::string(2 * depth_, ' ') + text + "\n";
  }

  // Writes "HEAD {" and "}".
  void open(std::string_view head);
  void close(std::string_view tail = "");

  // A function of the frame. What it computes is known to those that follow it.
  void open_step(std::string_view result, std::string_view name);

  // What is computed in a scope is forgotten at its end, as it must be if the code there may be
  // skipped or repeated. An `if` is one, but a later `if` on the same condition recalls it.
  void open_scope() { scopes_.emplace_back(); }
  void close_scope();
  void open_if(const Dim& condition);
  void close_if();

  // A C expression for `dim` that stays valid for the rest of the scope.
  std::string value(const Dim& dim);
  // Gives a symbol its value.
  void define(const Dim& symbol, std::string_view expression);
  // Gives a symbol the next slot, which statements then assign to.
  void declare(const Dim& symbol);
  // The first of `count` slots that no Dim uses.
  size_t reserve(size_t count = 1);

  // Returns a status unless the guard's condition holds.
  void require(const Guard& guard);
  // Returns a status if any arithmetic so far has passed 64 bits.
  void require_no_overflow();
  // Starts a sequence of steps that runs without those before it.
  void forget_values();

  size_t slot_count() const { return slots_; }
  const std::string& code() const { return code_; }

 private:
  using Values = std::vector<std::pair<Dim, std::string>>;
  struct Scope {
    Values values;
    DimMap<Values> by_condition;  // Of the `if`s that have closed in it.
    Dim condition;                // Of an `if`.
  };

  std::string atom_expression(const Atom& atom);
  std::string sum_expression(const Dim& dim);

  std::string code_;
  size_t depth_ = 0;
  size_t slots_ = 1;  // The first is the overflow flag.
  DimMap<std::string> values_;
  std::vector<Scope> scopes_ = {Scope{}};
};

}  // namespace fluorite
