// Operators whose elements are formulas of their positions. ONNX's function bodies for these take a
// Range of floats, whose length the host would have to read back, and rounding could change.

#include <array>
#include <numbers>

#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

TensorType window_type(const OpView& op) {
  require_single_element(op, 0);
  require_at_least(op, "size", op.dims(0), 0);
  return {element_type(op.integer("output_datatype", element_code(kFloat32)), describe(op.node())),
          op.dims(0)};
}

// The coefficients of 1, cos(angle) and cos(2 angle).
using Cosines = std::array<double, 3>;
constexpr Cosines kBlackman = {0.42, -0.5, 0.08}, kHamming = {25.0 / 46, -21.0 / 46},
                  kHann = {0.5, -0.5};

template <const Cosines& kCosines>
Scalar cosine_window(const OpView& op, const Index& at) {
  const TensorType type = op.output_type();
  const DType real = type.element == kFloat64 ? kFloat64 : kFloat32;
  const Dim period = type.shape[0] - (op.flag("periodic", true) ? 0 : 1);
  const Scalar turn = cast(real, Scalar::of(at[0])) / cast(real, Scalar::of(period));
  Scalar sum = like(turn, kCosines[0]);
  for (int harmonic = 1; harmonic < std::ssize(kCosines) && kCosines[harmonic] != 0; ++harmonic) {
    const Scalar angle = turn * like(turn, 2 * harmonic * std::numbers::pi);
    sum = sum + like(turn, kCosines[harmonic]) * apply(Op::kCos, angle);
  }
  return cast(type.element, sum);
}

TensorType affine_grid_type(const OpView& op) {
  const Shape size = op.dims(1);
  op.require(size.size() == 4 || size.size() == 5, {"'size' is {}", {size}},
             "give it a batch, channels, and two or three extents");
  require_at_least(op, "size", size, 0);
  const Dim rank = std::ssize(size) - 2;
  require_shape(op, 0, {size[0], rank, rank + 1});
  return {op.input_type(0).element, join({{size[0]}, slice(size, 2), {rank}})};
}

Scalar affine_grid_element(const OpView& op, const Index& at) {
  const TensorType type = op.output_type();
  const size_t rank = type.rank() - 2;
  const auto theta = [&](size_t column) {
    return widen(op.load(0, {at.front(), at.back(), static_cast<int64_t>(column)}));
  };
  Scalar sum = theta(rank);
  for (size_t column = 0; column < rank; ++column) {
    const Dim &position = at[rank - column], &extent = type.shape[rank - column];
    // With its corners aligned, a single position is at -1.
    const Dim span = op.flag("align_corners") ? max(extent - 1, 1) : extent;
    const Dim offset = 2 * position + (op.flag("align_corners") ? 0 : 1) - span;
    sum = sum + theta(column) *
                    (cast(sum.type(), Scalar::of(offset)) / cast(sum.type(), Scalar::of(span)));
  }
  return cast(type.element, sum);
}

constexpr OpDef window(std::string_view name, ElementRule element) {
  return {.name = name, .type = window_type, .lower = element, .shape_operands = operands({0})};
}

constexpr OpDef kOps[] = {
    {.name = "AffineGrid",
     .type = affine_grid_type,
     .lower = affine_grid_element,
     .shape_operands = operands({1})},
    window("BlackmanWindow", cosine_window<kBlackman>),
    window("HammingWindow", cosine_window<kHamming>),
    window("HannWindow", cosine_window<kHann>),
};

}  // namespace

std::span<const OpDef> grid_ops() { return kOps; }

}  // namespace fluorite
