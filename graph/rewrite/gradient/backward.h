#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/rewrite/formula_writer.h"

namespace fluorite::gradient {

// A value in a patch, with operators so that derivatives read as formulas.
struct Expr {
  Patch* patch = nullptr;
  ValueId id = 0;
  DType type;

  Expr with(ValueId other) const { return {patch, other, type}; }
  Expr like(double number) const;
};

// The result has the element type of the last operand.
Expr call(const std::string& op_type, const std::vector<Expr>& operands,
          Attributes attributes = {});

inline Expr operator-(const Expr& a) { return call("Neg", {a}); }
inline Expr operator+(const Expr& a, const Expr& b) { return call("Add", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return call("Sub", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return call("Mul", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return call("Div", {a, b}); }
inline Expr operator<(const Expr& a, const Expr& b) { return call("Less", {a, b}); }
inline Expr operator+(double a, const Expr& b) { return b.like(a) + b; }
inline Expr operator-(double a, const Expr& b) { return b.like(a) - b; }
inline Expr operator*(double a, const Expr& b) { return b.like(a) * b; }
inline Expr operator<(double a, const Expr& b) { return b.like(a) < b; }
inline Expr operator<(const Expr& a, double b) { return a < a.like(b); }
inline Expr where(const Expr& c, const Expr& a, const Expr& b) { return call("Where", {c, a, b}); }
// Zero elsewhere, even where `a` is infinite.
inline Expr only_where(const Expr& c, const Expr& a) { return where(c, a, a.like(0)); }
inline Expr except_where(const Expr& c, const Expr& a) { return where(c, a.like(0), a); }

// One node on the way back from y, as its derivative sees it.
class Backward {
 public:
  // `gradients` has one entry for each of the node's outputs.
  Backward(const LinkedGraph& graph, Patch& patch, const Node& node,
           std::vector<std::optional<ValueId>> gradients);

  const LinkedGraph& graph() const { return graph_; }
  Patch& patch() const { return patch_; }
  const Node& node() const { return node_; }
  const OpView& op() const { return op_; }

  Expr input(size_t k) const { return expr(node_.input(k)); }
  Expr output(size_t k = 0) const { return expr(node_.output(k)); }
  // Of y with respect to an output, in that output's shape.
  Expr gradient(size_t k = 0) const;

  // An int64 vector of formulas in the node's extents.
  ValueId list(const Shape& formulas) { return formulas_.required_list(formulas); }
  Expr reshape(const Expr& x, const Shape& shape);
  // Undoes broadcasting.
  Expr sum_to(Expr x, const Shape& from, const Shape& to);
  Expr sum_to_input(const Expr& x, size_t k);

  [[noreturn]] void refuse(const std::string& what) const;

 private:
  Expr expr(ValueId id) const { return {&patch_, id, graph_.type(id).element}; }

  const LinkedGraph& graph_;
  Patch& patch_;
  const Node& node_;
  OpView op_;
  std::vector<std::optional<ValueId>> gradients_;
  FormulaWriter formulas_;
};

ValueId filled_like(const LinkedGraph& graph, Patch& patch, ValueId other, double number);

struct Derivative {
  std::string_view op_type;
  // What the node adds to the gradient of a float input. Null if that is zero almost everywhere.
  Expr (*pull)(Backward&, size_t input);
};

// Each is defined in the file of its name.
std::span<const Derivative> elementwise_derivatives();
std::span<const Derivative> movement_derivatives();
std::span<const Derivative> reduction_derivatives();
std::span<const Derivative> product_derivatives();

// Null if there is none.
const Derivative* find_derivative(const Node& node);

}  // namespace fluorite::gradient
