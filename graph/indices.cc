#include "graph/indices.h"

#include <fmt/format.h>

#include "graph/ops/arithmetic.h"
#include "ir/number.h"

namespace fluorite {
namespace {

Dim least_index(const IndexOperand& operand, const Dim& extent) {
  return operand.counts_from_end ? -extent : 0;
}

// The least and the greatest of every `step`-th element from `first` on.
std::pair<Dim, Dim> extremes(const Value& value, int64_t size, int64_t first, int64_t step) {
  const auto index_at = [&](int64_t position) {
    const Element element = value.element(position).value();
    const Number* number = std::get_if<Number>(&element);
    return as_formula(number ? convert(*number, kInt64) : element);
  };
  Dim least = index_at(first), most = least;
  for (int64_t position = first + step; position < size; position += step) {
    const Dim index = index_at(position);
    least = min(least, index);
    most = max(most, index);
  }
  return {least, most};
}

}  // namespace

IndexOperand indices_along(const OpView& op, size_t input, size_t axis) {
  const Shape shape = op.input_shape(0);
  return {.input = input,
          .extents = {shape[axis]},
          .bounds = fmt::format("axis {} of {}", axis, to_string(shape))};
}

Scalar position_in(const Dim& extent, const Scalar& index) {
  const Scalar wide = cast(kInt64, index), zero = Scalar::of(0);
  const Scalar position = select(wide < zero, wide + Scalar::of(extent), wide);
  return max(min(position, Scalar::of(extent - 1)), zero);
}

void require_in_bounds(const OpView& op, const IndexOperand& operand) {
  constexpr char kRemedy[] = "keep every index within that range";
  const Value& indices = op.input_value(operand.input);
  const Dim size = op.input_type(operand.input).size();
  const int64_t columns = std::ssize(operand.extents);
  for (int64_t column = 0; column < columns; ++column) {
    const Dim& extent = operand.extents[column];
    if (!indices.is_known() || size == 0) {
      op.require(either(equal(size, 0), less(0, extent)),
                 {"it has indices for {}, which is empty", {operand.bounds}}, kRemedy);
      continue;
    }
    const auto [least, most] =
        extremes(indices, size.constant().value(), column, columns + operand.other_columns);
    for (const Dim& index : {least, most}) {
      op.require(both(at_most(least_index(operand, extent), index), less(index, extent)),
                 {"the index {} is outside {}", {index, operand.bounds}}, kRemedy);
    }
  }
}

Stage checking_stage(const OpView& op, const IndexOperand& operand, BufferId fault) {
  const int64_t columns = std::ssize(operand.extents);
  const int64_t width = columns + operand.other_columns;
  const Shape rows = {floor_div(op.input_type(operand.input).size(), width), width};
  // No axis is empty, so 0 is never a fault.
  const Scalar none = Scalar::of(0);
  Scalar found = none;
  for (int64_t column = 0; column < columns; ++column) {
    const Dim& extent = operand.extents[column];
    const Scalar index = cast(kInt64, op.load_as(operand.input, rows, {Dim::axis(0), column}));
    const Scalar is_bad = apply(
        Op::kOr, index<Scalar::of(least_index(operand, extent)), index> Scalar::of(extent - 1));
    found = select(is_bad, index, found);
  }
  // Only faults collide, and any one of them will do.
  const Reduction report{.extents = {1},
                         .factors = {found},
                         .form = Reduction::Form::kPlace,
                         .target = select(apply(Op::kEqual, found, none), Scalar::of(-1), none)};
  Stage stage = Array{fault, {kInt64, {1}}}.in_steps({rows[0]}, report, {0});
  stage.origins = {op.node().origin};
  return stage;
}

}  // namespace fluorite
