// A Range of floats that are not all constants.

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/ops/arithmetic.h"
#include "graph/ops/shape_rules.h"
#include "graph/structure/composer.h"
#include "graph/structure/composite.h"

namespace fluorite {
namespace {

enum RangeInput : uint8_t { kStart, kLimit, kDelta };

// An input that is a whole constant, or an integer's formula cast to a float.
std::optional<Dim> whole_number(const Graph& graph, const OpView& op, size_t input) {
  if (const std::optional<Number> number = op.number(input)) {
    const double value = std::get<double>(*number);
    if (value != std::trunc(value) || std::abs(value) > kMaxElements) return std::nullopt;
    return static_cast<int64_t>(value);
  }
  const auto cast = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.origin.op_type == "Cast" && node.outputs.front() == op.node().input(input);
  });
  if (cast == graph.nodes.end()) return std::nullopt;
  const std::vector<Dim>& formulas = graph.values[cast->input(0)].formulas;
  return formulas.size() == 1 ? std::optional(formulas.front()) : std::nullopt;
}

// Exporters count along an extent in floats. Later shapes should know that it is that extent.
std::optional<Dim> length_formula(const Graph& graph, const OpView& op) {
  const std::optional<Dim> start = whole_number(graph, op, kStart),
                           limit = whole_number(graph, op, kLimit),
                           delta = whole_number(graph, op, kDelta);
  if (!start || !limit || !delta || op.input_type(kStart).element.bits < kFloat32.bits) {
    return std::nullopt;
  }
  constexpr int64_t kExact = int64_t{1} << std::numeric_limits<float>::digits;
  for (const Dim& number : {*start, *limit, *delta}) {
    if (number.constant() || op.input_type(kStart).element == kFloat64) continue;
    op.require(both(at_most(-kExact, number), at_most(number, kExact)),
               {"float32 cannot count to {}", {number}}, "make the Range of integers");
  }
  op.require(not_equal(*delta, 0), "'delta' is 0", "step forwards or backwards");
  return op.simplify(progression_length(*start, *limit, *delta));
}

ValueId computed_length(Composer& c, ValueId start, ValueId limit, ValueId delta) {
  const ValueId length = c("Ceil", {c("Div", {c("Sub", {limit, start}), delta})});
  // Any Range that does not end is too long, even if its length is NaN.
  const ValueId too_long = c.like(length, kMaxElements + 1.0);
  return c.cast(c("Where", {c("Less", {length, too_long}), c("Relu", {length}), too_long}), kInt64);
}

}  // namespace

bool has_floats_that_vary(const OpView& range) {
  return range.input_type(kStart).element.is_float() &&
         !(range.number(kStart) && range.number(kLimit) && range.number(kDelta));
}

// It becomes a Range of integers, whose length is a formula or else is read back by the host.
Results expand_real_range(Tracer& tracer, const OpView& op) {
  Composer c(tracer, op.node());
  const auto scalar = [&](size_t input, DType type) {
    require_single_element(op, input);
    return c.cast(c.reshape(op.node().input(input), {}), type);
  };
  const std::optional<Dim> formula = length_formula(tracer.graph(), op);
  const ValueId length = formula
                             ? c.integer(*formula)
                             : computed_length(c, scalar(kStart, kFloat64),
                                               scalar(kLimit, kFloat64), scalar(kDelta, kFloat64));
  const ValueId steps = c("Range", {c.integer(0), length, c.integer(1)});

  const DType type = op.input_type(kStart).element, real = working_type(type);
  const ValueId travelled = c("Mul", {c.cast(steps, real), scalar(kDelta, real)});
  return {c.cast(c("Add", {scalar(kStart, real), travelled}), type)};
}

}  // namespace fluorite
