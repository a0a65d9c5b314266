#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/reducer.h"

namespace fluorite {
namespace {

// Before it, these work on the axis and all those after it, taken as one.
constexpr int kFirstOpsetWithOneAxis = 13;

Reducer rows_of(const OpView& op) {
  const size_t rank = op.input_type(0).rank();
  if (op.opset() >= kFirstOpsetWithOneAxis) return {op, {op.axis(op.integer("axis", -1), rank)}};
  return {op, axes_from(op.axis(op.integer("axis", 1), rank), rank)};
}

TensorType softmax_type(const OpView& op) {
  return {op.input_type(0).element, rows_of(op).shape()};
}

// No exponential of these overflows.
Scalar below_largest(const Reducer& rows) {
  return rows.input() - rows.reduce(Op::kMax, rows.input());
}

std::vector<Stage> softmax(const OpView& op, size_t output) {
  const Reducer rows = rows_of(op);
  const Scalar weight =
      op.precompute(rows.shape(), apply(Op::kExp, below_largest(rows)), axes(rows.shape().size()));
  const Scalar share = like(weight, 1) / Scalar::reduced(weight.type());
  return {rows.fill_elements(output, weight * rows.reduce(Op::kAdd, weight, share))};
}

std::vector<Stage> log_softmax(const OpView& op, size_t output) {
  const Reducer rows = rows_of(op);
  const Scalar x = below_largest(rows), logarithm = apply(Op::kLog, Scalar::reduced(x.type()));
  return {rows.fill_elements(output, x - rows.reduce(Op::kAdd, apply(Op::kExp, x), logarithm))};
}

std::vector<Stage> hardmax(const OpView& op, size_t output) {
  const Reducer rows = rows_of(op);
  const Scalar first =
      rows.reduce(Op::kMin, rows.position_if_best(Op::kMax, rows.input(), /*wants_last=*/false));
  const Scalar here = cast(first.type(), Scalar::of(rows.position()));
  return {rows.fill_elements(output, apply(Op::kEqual, here, first))};
}

constexpr OpDef kOps[] = {
    {.name = "Hardmax", .type = softmax_type, .lower = hardmax},
    {.name = "LogSoftmax", .type = softmax_type, .lower = log_softmax},
    {.name = "Softmax", .type = softmax_type, .lower = softmax},
};

}  // namespace

std::span<const OpDef> softmax_ops() { return kOps; }

}  // namespace fluorite
