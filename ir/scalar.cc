#include "ir/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

// By bits, so that 0 and -0 differ and a NaN equals itself.
int64_t bits_of(const Number& number) {
  return std::visit([](auto value) { return std::bit_cast<int64_t>(value); }, number);
}

// Operands compare by identity, which suffices when nodes are shared from the leaves up.
struct SameNode {
  bool operator()(const Scalar& a, const Scalar& b) const {
    return a->op == b->op && a->type == b->type && bits_of(a->number) == bits_of(b->number) &&
           a->dim == b->dim && a->access == b->access &&
           std::ranges::equal(a->operands, b->operands, {}, &Scalar::operator->,
                              &Scalar::operator->);
  }

  size_t operator()(const Scalar& scalar) const {
    size_t hash = static_cast<size_t>(scalar->op) + bits_of(scalar->number) + scalar->dim.hash();
    if (scalar->access) hash += scalar->access->buffer;
    for (const Scalar& operand : scalar->operands) {
      hash = hash * 31 + std::hash<const ScalarNode*>()(&*operand);
    }
    return hash;
  }
};

void collect_nodes(const Scalar& scalar, std::unordered_set<const ScalarNode*>& seen,
                   std::vector<Scalar>& nodes) {
  if (!seen.insert(&*scalar).second) return;
  for (const Scalar& operand : scalar->operands) collect_nodes(operand, seen, nodes);
  nodes.push_back(scalar);
}

}  // namespace

Dim Access::address() const {
  Dim address = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) address = address * shape[axis] + index[axis];
  return address;
}

std::string_view to_string(Op op) {
  constexpr std::array kNames = {
      "constant", "dim",   "load",      "reduced", "cast",  "bit_cast",   "neg",
      "abs",      "not",   "floor",     "ceil",    "round", "sqrt",       "exp",
      "expm1",    "log",   "log1p",     "erf",     "sin",   "cos",        "tan",
      "asin",     "acos",  "atan",      "sinh",    "cosh",  "tanh",       "asinh",
      "acosh",    "atanh", "add",       "sub",     "mul",   "div",        "mod",
      "rem",      "pow",   "min",       "max",     "and",   "or",         "xor",
      "shl",      "shr",   "dot_bytes", "equal",   "less",  "less_equal", "select"};
  static_assert(kNames.size() == static_cast<size_t>(Op::kSelect) + 1);
  return kNames.at(static_cast<size_t>(op));
}

Scalar::Scalar(ScalarNode node) : node_(std::make_shared<const ScalarNode>(std::move(node))) {}

Scalar Scalar::constant(DType type, Number value) {
  return Scalar({.op = Op::kConstant, .type = type, .number = convert(value, type)});
}

Scalar Scalar::of(const Dim& value) {
  return Scalar({.op = Op::kDim, .type = kInt64, .dim = value});
}

Scalar Scalar::load(DType type, Access access, Dim when) {
  ensure(access.shape.size() == access.index.size(), "an index has one entry per axis");
  return Scalar(
      {.op = Op::kLoad, .type = type, .dim = std::move(when), .access = std::move(access)});
}

Scalar Scalar::load_offset(DType type, Access access, Scalar offset) {
  ScalarNode node = *load(type, std::move(access));
  node.operands = {cast(kInt64, offset)};
  return Scalar(std::move(node));
}

Scalar Scalar::reduced(DType type) { return Scalar({.op = Op::kReduced, .type = type}); }

const Access& ScalarNode::loaded() const {
  if (!access) throw std::logic_error("expected that the node is a load");
  return *access;
}

DType Scalar::type() const { return node_->type; }

Scalar apply(Op op, const Scalar& operand) {
  return Scalar({.op = op, .type = operand.type(), .operands = {operand}});
}

Scalar apply(Op op, const Scalar& a, const Scalar& b) {
  ensure(a.type() == b.type(), "operands have one type");
  const bool compares = op == Op::kEqual || op == Op::kLess || op == Op::kLessEqual;
  return Scalar({.op = op, .type = compares ? kBool : a.type(), .operands = {a, b}});
}

Scalar cast(DType type, const Scalar& value) {
  if (value.type() == type) return value;
  ensure(!type.is_narrow() && !value.type().is_narrow(), "a narrow type is cast only by its bits");
  return Scalar({.op = Op::kCast, .type = type, .operands = {value}});
}

Scalar bit_cast(DType type, const Scalar& value) {
  if (value.type() == type) return value;
  ensure(type.bytes() == value.type().bytes(), "a cast of bits keeps their number");
  return Scalar({.op = Op::kBitCast, .type = type, .operands = {value}});
}

Scalar select(const Scalar& condition, const Scalar& then, const Scalar& otherwise) {
  ensure(condition.type() == kBool && then.type() == otherwise.type(), "a select is well typed");
  return Scalar({.op = Op::kSelect, .type = then.type(), .operands = {condition, then, otherwise}});
}

Scalar select(const Dim& condition, const Scalar& then, const Scalar& otherwise) {
  if (const auto known = condition.constant()) return *known != 0 ? then : otherwise;
  return select(cast(kBool, Scalar::of(condition)), then, otherwise);
}

int64_t work_of(const Scalar& root) {
  int64_t work = 0;
  for (const Scalar& node : nodes_of({root})) {
    const Op op = node->op;
    if (op < Op::kCast) continue;
    const bool divides = op == Op::kSqrt || (op >= Op::kDiv && op <= Op::kRem);
    const bool is_transcendental = (op >= Op::kExp && op <= Op::kAtanh) || op == Op::kPow;
    work += 1 + (divides ? 7 : 0) + (is_transcendental ? 19 : 0);
  }
  return work;
}

std::vector<Scalar> nodes_of(const std::vector<Scalar>& roots) {
  std::unordered_set<const ScalarNode*> seen;
  std::vector<Scalar> nodes;
  for (const Scalar& root : roots) collect_nodes(root, seen, nodes);
  return nodes;
}

Scalar transform(const Scalar& root, const std::function<Scalar(ScalarNode)>& change) {
  std::unordered_map<const ScalarNode*, Scalar> rebuilt;
  std::unordered_set<Scalar, SameNode, SameNode> distinct;
  for (const Scalar& original : nodes_of({root})) {
    ScalarNode node = *original;
    for (Scalar& operand : node.operands) operand = rebuilt.at(&*operand);
    rebuilt.emplace(&*original, *distinct.insert(change(std::move(node))).first);
  }
  return rebuilt.at(&*root);
}

Scalar only_when(const Scalar& value, const Dim& condition) {
  if (condition == 1) return value;
  return transform(value, [&](ScalarNode node) {
    if (node.access) node.dim = both(node.dim, condition);
    return Scalar(std::move(node));
  });
}

Scalar transform_dims(const Scalar& root, const std::function<Dim(const Dim&)>& change) {
  return transform(root, [&](ScalarNode node) {
    node.dim = change(node.dim);
    if (node.access) node.access = transform_dims(*node.access, change);
    return Scalar(std::move(node));
  });
}

Access transform_dims(Access access, const std::function<Dim(const Dim&)>& change) {
  for (Dim& extent : access.shape) extent = change(extent);
  for (Dim& coordinate : access.index) coordinate = change(coordinate);
  return access;
}

}  // namespace fluorite
