#include "graph/ops/sampling.h"

#include "graph/ops/arithmetic.h"
#include "graph/ops/narrow.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

constexpr int64_t kMaxWrittenTaps = 16;

Scalar write_out(const Shape& taps, const Index& chosen, Op combine,
                 const std::function<Scalar(const Index&)>& term) {
  if (chosen.size() == taps.size()) return term(chosen);
  Scalar total = write_out(taps, join({chosen, {0}}), combine, term);
  for (int64_t tap = 1; tap < taps[chosen.size()].constant(); ++tap) {
    total = apply(combine, total, write_out(taps, join({chosen, {tap}}), combine, term));
  }
  return total;
}

}  // namespace

Scalar element_at(const Scalar& tensor, Index at) {
  DimRewriter substitute = axis_substitution(std::move(at));
  return transform_dims(tensor, std::ref(substitute));
}

Scalar combine_taps(const OpView& op, const Shape& shape, const Shape& taps, Op combine,
                    const std::function<Scalar(const Index& tap)>& term) {
  const int64_t count = product(taps).constant().value_or(0);
  if (0 < count && count <= kMaxWrittenTaps) return write_out(taps, {}, combine, term);
  const Scalar each = term(slice(axes(shape.size() + taps.size()), shape.size()));
  return op.precompute(shape, Scalar::reduced(each.type()), axes(shape.size()),
                       Reduction{.extents = taps, .factors = {each}, .combine = combine});
}

Scalar identity_of(Op combine, DType type) {
  return Reduction{.factors = {Scalar::reduced(type)}, .combine = combine}.identity();
}

Scalar number_of(DType type, const Dim& position) {
  const std::optional<int64_t> known = position.constant();
  return known ? Scalar::constant(type, *known) : cast(type, Scalar::of(position));
}

Scalar clamp_position(const Scalar& position, const Dim& extent) {
  return max(like(position, 0), min(int32(extent - 1), position));
}

Scalar offset_along(const Shape& shape, size_t axis, const Scalar& position) {
  const Dim stride = product(slice(shape, axis + 1));
  return stride == 1 ? position : position * int32(stride);
}

Scalar linear_weight(const Scalar& distance) {
  return max(like(distance, 0), like(distance, 1) - apply(Op::kAbs, distance));
}

Scalar cubic_weight(const Scalar& distance, double coefficient) {
  const Scalar x = apply(Op::kAbs, distance);
  const auto k = [&](double number) { return like(x, number); };
  // Factored, so that the weights at whole distances are exactly 0 and 1.
  const Scalar near = (x - k(1)) * ((k(coefficient + 2) * x - k(1)) * x - k(1));
  const Scalar far = k(coefficient) * (x - k(1)) * (x - k(2)) * (x - k(2));
  return select(x > k(1), select(x > k(2), k(0), far), near);
}

Scalar weighted(const Scalar& weight, const Scalar& sample) {
  return select(apply(Op::kEqual, weight, like(weight, 0)), weight, weight * sample);
}

DType interpolation_type(DType type) {
  return type.bits <= 16 || type == kFloat32 ? kFloat32 : kFloat64;
}

Scalar round_to(DType type, const Scalar& real) {
  return type.is_integer() ? saturate_to(type, apply(Op::kRound, real)) : cast(type, real);
}

}  // namespace fluorite
