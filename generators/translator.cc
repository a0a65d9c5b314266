#include "generators/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "generators/arithmetic.h"
#include "generators/strict.h"

namespace fluorite {
namespace {

using Halide::Expr;
using Kind = Atom::Kind;

// The condition under which each element is read by any load. Halide would hoist a load that occurs
// under two conditions out of both.
std::map<BufferId, DimMap<Dim>> read_conditions(const std::vector<Scalar>& nodes) {
  std::map<BufferId, DimMap<Dim>> conditions;
  for (const Scalar& node : nodes) {
    if (!node->access) continue;
    Dim& condition = conditions[node->access->buffer][node->access->address()];
    condition = either(condition, node->dim);
  }
  return conditions;
}

// Halide's two-operand if_then_else is a branch, or a masked load once it is vectorized. The
// lanes that are masked off hold anything.
Expr masked(const Expr& condition, const Expr& load) {
  using Halide::Internal::Call;
  if (Halide::Internal::is_const_one(condition)) return load;
  return Call::make(load.type(), Call::if_then_else, {condition, load}, Call::PureIntrinsic);
}

}  // namespace

Translator::Translator(const Routine& routine, Device device) : device_(device) {
  // Halide names its own temporaries with a letter and a number.
  for (const DType type : routine.buffer_types) {
    buffers_.emplace_back(halide_type(type), 1, fmt::format("buffer{}", buffers_.size()));
  }
  while (integers_.size() < routine.argument_count) {
    integers_.emplace_back(fmt::format("argument{}", integers_.size()));
  }
  output_(Halide::Var("element")) = Halide::undef(buffers_.front().type());
  // An unknown origin would hide every alignment.
  for (Halide::ImageParam& buffer : buffers_) buffer.dim(0).set_min(0);
  output_.output_buffer().dim(0).set_min(0);
}

std::vector<Halide::Argument> Translator::arguments() const {
  std::vector<Halide::Argument> list(buffers_.begin() + 1, buffers_.end());
  list.insert(list.end(), integers_.begin(), integers_.end());
  return list;
}

Expr Translator::index(const Dim& dim, const Point& at) const {
  return integer(dim, at, Halide::Int(32));
}

Expr Translator::integer(const Dim& dim, const Point& at, Halide::Type type) const {
  Expr sum = Halide::Internal::make_zero(type);
  for (const Term& term : dim.terms()) {
    Expr product = Halide::Internal::make_const(type, term.coefficient);
    for (const AtomPtr& factor : term.factors) product *= atom(*factor, at, type);
    sum += product;
  }
  return sum;
}

Expr Translator::atom(const Atom& atom, const Point& at, Halide::Type type) const {
  const auto arg = [&](size_t k) { return integer(atom.args[k], at, type); };
  const auto fold = [&](Expr (*combine)(Expr, Expr)) {
    Expr result = arg(0);
    for (size_t k = 1; k < atom.args.size(); ++k) result = combine(result, arg(k));
    return result;
  };
  switch (atom.kind) {
    case Kind::kSymbol:
      return Halide::cast(type, integers_.at(atom.id));
    case Kind::kAxis:
      return Halide::cast(type, at.at(atom.id));
    case Kind::kFloorDiv:
      return arg(0) / arg(1);  // Euclidean, which is the floor for a positive divisor.
    case Kind::kMin:
      return fold(Halide::min);
    case Kind::kMax:
      return fold(Halide::max);
    case Kind::kSelect:
      return Halide::select(condition(atom.args[0], at), arg(1), arg(2));
    case Kind::kBroadcast:
      return fold([](Expr a, Expr b) { return Halide::select(a == 1, std::move(b), a); });
    case Kind::kIsZero:
      return Halide::cast(type, arg(0) == 0);
    case Kind::kNonZero:
      return Halide::cast(type, arg(0) != 0);
    case Kind::kNonNegative:
      return Halide::cast(type, arg(0) >= 0);
  }
  return {};
}

Expr Translator::condition(const Dim& dim, const Point& at) const {
  if (const auto known = dim.constant()) return Halide::Internal::make_bool(*known != 0);
  const Atom* atom = dim.atom();
  const Kind kind = atom ? atom->kind : Kind::kSymbol;
  if (kind == Kind::kIsZero) return index(atom->args[0], at) == 0;
  if (kind == Kind::kNonZero) return index(atom->args[0], at) != 0;
  if (kind == Kind::kNonNegative) return index(atom->args[0], at) >= 0;
  if (kind != Kind::kMin && kind != Kind::kMax) return index(dim, at) != 0;

  Expr result = Halide::Internal::make_bool(kind == Kind::kMin);
  for (const Dim& arg : atom->args) {
    result = kind == Kind::kMin ? result && condition(arg, at) : result || condition(arg, at);
  }
  return result;
}

Expr Translator::value(const Scalar& scalar, const Point& at, const Override& override,
                       const Expr& guard) const {
  const std::vector<Scalar> nodes = nodes_of({scalar});
  const std::map<BufferId, DimMap<Dim>> conditions = read_conditions(nodes);
  std::unordered_map<const ScalarNode*, Expr> exprs;
  const bool has_offsets = std::ranges::any_of(
      nodes, [](const Scalar& node) { return node->access && !node->operands.empty(); });

  const auto load = [&](const Access& access, const std::vector<Expr>& offset) {
    const Dim address = access.address();
    Expr element = index(address, at);
    if (!offset.empty()) element = moved(element, offset[0], buffers_.at(access.buffer));
    const Expr wanted = condition(conditions.at(access.buffer).at(address), at);
    // A load's condition may be wider than that of the one that gives its offset.
    return (has_offsets ? only_if : masked)(guard.defined() ? guard && wanted : wanted,
                                            buffers_.at(access.buffer)(element));
  };
  const auto translate = [&](const Scalar& node) -> Expr {
    if (Expr replacement = override ? override(node) : Expr(); replacement.defined()) {
      return replacement;
    }
    std::vector<Expr> operands;
    for (const Scalar& operand : node->operands) operands.push_back(exprs.at(&*operand));
    if (node->op == Op::kConstant) return constant_expr(node.type(), node->number);
    if (node->op == Op::kDim) return integer(node->dim, at, Halide::Int(64));
    if (node->access) return load(*node->access, operands);
    if (node->op == Op::kCast && node.type().is_bool() && node->operands[0]->op == Op::kDim &&
        is_condition(node->operands[0]->dim)) {
      // A Pad's predicate stays in 32-bit lanes.
      return Halide::cast<uint8_t>(condition(node->operands[0]->dim, at));
    }
    return operation_expr(*node, std::move(operands), device_);
  };
  for (const Scalar& node : nodes) exprs.emplace(&*node, translate(node));
  return exprs.at(&*scalar);
}

Expr Translator::element(const Scalar& load, const Expr& offset) const {
  return buffers_.at(load->loaded().buffer)(index(load->loaded().address()) + offset);
}

Expr Translator::finish(const Stage& stage, const Point& at, const Expr& sum) const {
  return value(stage.value, at,
               [&](const Scalar& node) { return node->op == Op::kReduced ? sum : Expr(); });
}

Halide::Stage Translator::store(const Stage& stage, const Point& at, const Expr& value,
                                Halide::RDom domain) {
  if (stage.when != 1) domain.where(condition(stage.when, at));
  // The zero ties the update to its domain even where no axis is used.
  output_(index(stage.store.address(), at) + domain.x * 0) = value;
  // No two points of a stage store to one element, which Halide cannot see.
  return output_.update(output_.num_update_definitions() - 1).allow_race_conditions();
}

Expr only_if(const Expr& condition, const Expr& load) {
  if (Halide::Internal::is_const_one(condition)) return load;
  return strict::select(condition, masked(condition, load), Halide::cast(load.type(), 0));
}

Expr moved(const Expr& address, const Expr& offset, const Halide::OutputImageParam& buffer) {
  // Halide insists on bounds, though nothing uses them. The true ones would overflow its sums.
  // Its simplifier would drop constant ones that it can prove, and its analysis then cannot.
  const Expr last = Halide::min(buffer.dim(0).max(), 1 << 30);
  // Unlike unsafe_promise_clamped, this is gone before vectorization, which must see the strides.
  return Halide::Internal::promise_clamped(address + Halide::cast<int32_t>(offset), 0, last);
}

TileBounds locate_tile(const Translator& translate, const Grid& grid, Expr number) {
  const size_t rank = grid.extents.size();
  TileBounds bounds{.origin = Point(rank), .extent = Point(rank)};
  for (size_t axis = rank; axis-- > 0;) {
    const Expr extent = translate.index(grid.extents[axis]);
    if (grid.counts[axis] == 1) {
      bounds.origin[axis] = 0;
      bounds.extent[axis] = extent;
      continue;
    }
    // Unsigned division has no signs to mend.
    const Expr count = Halide::cast<uint32_t>(translate.index(grid.counts[axis]));
    const Expr tile = translate.index(grid.tile[axis]);
    const Expr position = Halide::cast<uint32_t>(number);
    bounds.origin[axis] = Halide::cast<int32_t>(axis == 0 ? position : position % count) * tile;
    bounds.extent[axis] =
        grid.tile[axis] == 1 ? 1 : Halide::min(tile, extent - bounds.origin[axis]);
    number = position / count;
  }
  return bounds;
}

}  // namespace fluorite
