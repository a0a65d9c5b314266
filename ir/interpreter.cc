#include "ir/interpreter.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/number.h"
#include "ir/strided.h"

namespace fluorite {
namespace {

using Known = std::optional<Element>;

// Longer reductions are left to the kernels, which are faster and round less.
constexpr int64_t kMaxTerms = 4096;
// Substituting a point into formulas takes microseconds. So does finding a stage's strides.
constexpr int64_t kMaxSubstitutedPoints = 4096, kMinStridedPoints = 4;

Dim truncating_div(const Dim& a, const Dim& b, const Facts& facts) {
  const Dim same_sign = facts.simplify(equal(less(a, 0), less(b, 0)));
  const Dim quotient = select(same_sign, floor_div(a, b), -floor_div(-a, b));
  return select(equal(b, 0), 0, quotient);
}

// Formulas are exact where the model's integers would wrap. They agree for anything that can be an
// extent in int32 or int64, so narrower and unsigned types are left to the kernels.
std::optional<Dim> compute_formula(const ScalarNode& node, const Shape& args, const Facts& facts) {
  if (node.type != kBool && node.type != kInt32 && node.type != kInt64) return std::nullopt;
  const Dim& a = args.front();
  const Dim& b = args.back();
  const auto if_bool = [&](const Dim& result) {
    return node.type.is_bool() ? std::optional(result) : std::nullopt;
  };
  switch (node.op) {
      // clang-format off
    case Op::kCast: return node.type.is_bool() ? not_equal(a, 0) : a;
    case Op::kNeg: return -a;
    case Op::kAbs: return max(a, -a);
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return truncating_div(a, b, facts);
    case Op::kMod: return select(equal(b, 0), 0, floor_mod(a, b));
    case Op::kRem: return select(equal(b, 0), 0, a - b * truncating_div(a, b, facts));
    case Op::kMin: return min(a, b);
    case Op::kMax: return max(a, b);
    case Op::kNot: return if_bool(negation(a));
    case Op::kAnd: return if_bool(both(a, b));
    case Op::kOr: return if_bool(either(a, b));
    case Op::kXor: return if_bool(not_equal(a, b));
    case Op::kEqual: return equal(a, b);
    case Op::kLess: return less(a, b);
    case Op::kLessEqual: return at_most(a, b);
    case Op::kSelect: return select(a, args[1], b);
    default: return std::nullopt;
      // clang-format on
  }
}

// Evaluates scalars at one point of a stage.
class Point {
 public:
  Point(Index coordinates, Known reduced, const ElementSource& source, const Facts& facts)
      : substitute_(axis_substitution(std::move(coordinates))),
        reduced_(std::move(reduced)),
        source_(source),
        facts_(facts) {}

  std::optional<int64_t> constant(const Dim& dim) {
    return facts_.simplify(substitute_(dim)).constant();
  }

  Known value(const std::vector<Scalar>& nodes) {
    for (const Scalar& node : nodes) {
      const Known element = compute_node(*node);
      if (!element) return std::nullopt;
      values_.emplace(&*node, *element);
    }
    return values_.at(&*nodes.back());
  }

 private:
  Element simplified(const Dim& formula, DType type) const {
    const Dim simple = facts_.simplify(formula);
    if (const auto number = simple.constant()) return convert(*number, type);
    return simple;
  }

  Known load(const ScalarNode& node, const Access& access, const std::vector<Element>& operands) {
    const std::optional<int64_t> happens = constant(node.dim);
    if (happens == 0) return convert(int64_t{0}, node.type);
    const Dim offset = operands.empty() ? 0 : as_formula(operands[0]);
    const std::optional<int64_t> address = constant(access.address() + offset);
    return happens && address ? source_(access.buffer, *address) : std::nullopt;
  }

  Known compute_node(const ScalarNode& node) {
    std::vector<Element> operands;
    std::vector<Number> numbers;
    for (const Scalar& operand : node.operands) {
      const Element& element = operands.emplace_back(values_.at(&*operand));
      if (const Number* number = std::get_if<Number>(&element)) numbers.push_back(*number);
    }

    if (node.op == Op::kConstant) return node.number;
    if (node.op == Op::kReduced) return reduced_;
    if (node.op == Op::kDim) return simplified(substitute_(node.dim), node.type);
    if (node.access) return load(node, *node.access, operands);
    if (node.op == Op::kSelect && std::holds_alternative<Number>(operands[0])) {
      return operands[as_formula(operands[0]) == 0 ? 2 : 1];
    }

    if (numbers.size() == operands.size()) return compute(node, numbers);
    if (node.operands.back().type().is_float()) return std::nullopt;
    Shape formulas;
    std::ranges::transform(operands, std::back_inserter(formulas), as_formula);
    try {
      const std::optional<Dim> formula = compute_formula(node, formulas, facts_);
      return formula ? Known(simplified(*formula, node.type)) : std::nullopt;
    } catch (const std::overflow_error&) {
      return std::nullopt;  // A kernel wraps, as the model asks.
    }
  }

  DimRewriter substitute_;
  Known reduced_;
  const ElementSource& source_;
  const Facts& facts_;
  std::unordered_map<const ScalarNode*, Element> values_;
};

Index unravel(Dim position, const Shape& extents) {
  Index coordinates(extents.size());
  for (size_t axis = extents.size(); axis-- > 0; position = floor_div(position, extents[axis])) {
    coordinates[axis] = floor_mod(position, extents[axis]);
  }
  return coordinates;
}

Known reduce(const Reduction& reduction, const Index& outer, const Shape& extents, int64_t count,
             const ElementSource& source, const Facts& facts) {
  const std::vector<Scalar> step = nodes_of({reduction.next()});
  Known total = reduction.identity()->number;
  for (int64_t position = 0; total && position < count; ++position) {
    Index coordinates = outer;
    std::ranges::move(unravel(position, extents), std::back_inserter(coordinates));
    Point point(std::move(coordinates), total, source, facts);
    const std::optional<int64_t> counts = point.constant(reduction.when);
    if (counts != 0) total = counts ? point.value(step) : std::nullopt;
  }
  return total;
}

// Of an irregular stage, at one point of its own axes.
bool run_steps(const Stage& stage, const Index& outer, const Shape& extents, int64_t count,
               std::vector<Element>& result, const ElementSource& source, const Facts& facts) {
  using Form = Reduction::Form;
  const Reduction& steps = stage.sum();
  const std::vector<Scalar> target = nodes_of({steps.target.value_or(Scalar::of(0))});
  const std::vector<Scalar> next = nodes_of({steps.next()});
  Known previous = steps.identity()->number;
  for (int64_t position = 0; position < count; ++position) {
    Index coordinates = outer;
    std::ranges::move(unravel(position, extents), std::back_inserter(coordinates));
    Point place(coordinates, std::nullopt, source, facts);
    const Known moved = place.value(target);
    const std::optional<int64_t> happens = place.constant(both(stage.active, stage.when));
    const std::optional<int64_t> start = place.constant(stage.store.address());
    const std::optional<int64_t> offset = moved ? as_formula(*moved).constant() : std::nullopt;
    if (!happens || !start || !offset) return false;
    if (happens == 0 || offset < 0) continue;
    Element& element = result.at(*start + *offset);
    if (steps.form == Form::kScatter) previous = element;
    previous = Point(std::move(coordinates), previous, source, facts).value(next);
    if (!previous) return false;
    element = *previous;
  }
  return true;
}

bool run_stage(const Stage& stage, std::vector<Element>& result, const ElementSource& source,
               const Facts& facts) {
  if (stage.kind() == StageKind::kContract)
    return run_stage(direct_form(stage), result, source, facts);
  const Shape extents = facts.simplify(stage.extents);
  const Shape term_extents = stage.reduction ? facts.simplify(stage.reduction->extents) : Shape();
  const std::optional<int64_t> count = product(extents).constant();
  const std::optional<int64_t> terms = product(term_extents).constant();
  if (!count || !terms) return false;
  if (*count >= kMinStridedPoints && run_strided(stage, result, source)) return true;
  if (*count > kMaxSubstitutedPoints) return false;
  if (stage.reduction && *terms > kMaxTerms / std::max<int64_t>(*count, 1)) return false;

  const std::vector<Scalar> nodes = nodes_of({stage.value});
  const Dim store = stage.store.address();
  for (int64_t flat = 0; flat < *count; ++flat) {
    const Index coordinates = unravel(flat, extents);
    if (stage.kind() == StageKind::kIrregular) {
      if (run_steps(stage, coordinates, term_extents, *terms, result, source, facts)) continue;
      return false;
    }
    Known total;
    if (stage.reduction)
      total = reduce(*stage.reduction, coordinates, term_extents, *terms, source, facts);
    Point point(coordinates, total, source, facts);
    const std::optional<int64_t> happens = point.constant(both(stage.active, stage.when));
    if (happens == 0) continue;
    const std::optional<int64_t> address = point.constant(store);
    const Known element = point.value(nodes);
    if (!happens || !address || !element) return false;
    result.at(*address) = *element;
  }
  return true;
}

}  // namespace

Dim as_formula(const Element& element) {
  const Dim* formula = std::get_if<Dim>(&element);
  return formula ? *formula : Dim(std::get<int64_t>(std::get<Number>(element)));
}

std::optional<std::vector<Element>> interpret(std::span<const Stage> stages, int64_t size,
                                              const ElementSource& source, const Facts& facts) {
  std::vector<Element> result(size);
  for (const Stage& stage : stages) {
    if (!run_stage(stage, result, source, facts)) return std::nullopt;
  }
  return result;
}

}  // namespace fluorite
