#include "graph/ops/neighbours.h"

#include <optional>

#include "graph/ops/arithmetic.h"
#include "graph/ops/sampling.h"

namespace fluorite {
namespace {

constexpr double kCubicCoefficient = -0.75;

Scalar mirrored(const Scalar& position, const Dim& extent, Beyond beyond) {
  const int64_t gap = beyond == Beyond::kMirrorPastEdge ? 1 : 0;
  const Scalar period = number_of(position.type(), max(2 * (extent - 1 + gap), 1));
  const Scalar phase = position - period * apply(Op::kFloor, position / period);
  return min(phase, period - number_of(position.type(), gap) - phase);
}

Neighbour neighbour_at(Scalar position, Scalar weight, const Dim& extent, Beyond beyond) {
  if (beyond > Beyond::kEdge) position = mirrored(position, extent, beyond);
  const Scalar within =
      max(like(position, 0), min(number_of(position.type(), extent - 1), position));
  if (beyond == Beyond::kZeros) {
    weight = select(apply(Op::kEqual, within, position), weight, like(weight, 0));
  }
  // A float may not hold the last position exactly.
  return {min(int32(extent - 1), cast(kInt32, within)), weight};
}

Scalar mix_from(const Array& images, const Index& start, const Scalar& offset,
                std::span<const std::vector<Neighbour>> rest, DType type, Op combine) {
  if (rest.empty()) {
    return cast(type, Scalar::load_offset(images.type.element, images.access(start), offset));
  }
  std::optional<Scalar> total;
  for (const auto& [position, weight] : rest.front()) {
    const Scalar step = offset_along(images.shape(), start.size() - rest.size(), position);
    const Scalar term =
        weighted(weight, mix_from(images, start, offset + step, rest.subspan(1), type, combine));
    total = total ? apply(combine, *total, term) : term;
  }
  return total.value();
}

}  // namespace

std::vector<Neighbour> neighbours_of(const Scalar& point, const Dim& extent, Interpolation mode,
                                     Beyond beyond) {
  if (mode == Interpolation::kNearest) {
    return {neighbour_at(apply(Op::kRound, point), like(point, 1), extent, beyond)};
  }
  const int radius = mode == Interpolation::kCubic ? 2 : 1;
  const Scalar below = apply(Op::kFloor, point);
  std::vector<Neighbour> neighbours;
  for (int step = 1 - radius; step <= radius; ++step) {
    const Scalar distance = like(point, step) - (point - below);
    const Scalar weight = mode == Interpolation::kCubic ? cubic_weight(distance, kCubicCoefficient)
                                                        : linear_weight(distance);
    neighbours.push_back(neighbour_at(below + like(point, step), weight, extent, beyond));
  }
  return neighbours;
}

Scalar mix(const Array& images, const Index& start, const Scalar& offset,
           const Neighbourhood& neighbourhood, Op combine) {
  return mix_from(images, start, offset, neighbourhood, neighbourhood[0][0].weight.type(), combine);
}

}  // namespace fluorite
