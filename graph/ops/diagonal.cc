// Operators that treat each diagonal of a matrix alike.

#include <algorithm>

#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// The main diagonal is 0, and those above it are positive.
Dim diagonal_of(const Index& at) { return at.back() - at[at.size() - 2]; }

TensorType eye_like_type(const OpView& op) {
  const TensorType input = op.input_type(0);
  op.require(input.rank() == 2, {"the input has the shape {}", {input.shape}}, "give it two axes");
  const int64_t code = op.integer("dtype", element_code(input.element));
  return {element_type(code, describe(op.node())), input.shape};
}

Scalar eye_like_element(const OpView& op, const Index& at) {
  const int64_t chosen = std::clamp(op.integer("k", 0), -kMaxElements, kMaxElements);
  return cast(op.output_type().element, apply(Op::kEqual, int32(diagonal_of(at)), int32(chosen)));
}

TensorType trilu_type(const OpView& op) {
  op.require(op.input_type(0).rank() >= 2, {"the input has the shape {}", {op.input_shape(0)}},
             "give it at least two axes");
  if (op.has_input(1)) require_single_element(op, 1);
  return op.input_type(0);
}

Scalar trilu_element(const OpView& op, const Index& at) {
  const Scalar written = op.has_input(1) ? op.load_single(1) : Scalar::of(0);
  const Scalar edge =
      cast(kInt32, max(Scalar::of(-kMaxElements), min(Scalar::of(kMaxElements), written)));
  const Scalar diagonal = int32(diagonal_of(at)), x = op.load(0, at);
  return select(op.flag("upper", true) ? diagonal < edge : diagonal > edge, like(x, 0), x);
}

constexpr OpDef kOps[] = {
    {.name = "EyeLike",
     .type = eye_like_type,
     .lower = eye_like_element,
     .type_operands = operands({0})},
    {.name = "Trilu", .type = trilu_type, .lower = trilu_element},
};

}  // namespace

std::span<const OpDef> diagonal_ops() { return kOps; }

}  // namespace fluorite
