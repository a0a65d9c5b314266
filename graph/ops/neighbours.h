#pragma once

// Sampling an image at points that come from data.

#include <vector>

#include "graph/op_view.h"

namespace fluorite {

// One of the positions along an axis that a sample mixes.
struct Neighbour {
  Scalar position;  // An int32 on the axis.
  Scalar weight;
};

// Those along each of an image's last axes.
using Neighbourhood = std::vector<std::vector<Neighbour>>;

enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };

// What lies beyond an image. A mirror stands on the outermost samples, or half a step past them.
enum class Beyond : uint8_t { kZeros, kEdge, kMirrorOnEdge, kMirrorPastEdge };

// Of a point along an axis that is not empty. Any float will do, even a NaN.
std::vector<Neighbour> neighbours_of(const Scalar& point, const Dim& extent, Interpolation mode,
                                     Beyond beyond);

// Combines each neighbour times its weight. The sample's image is `offset` elements past `start`.
Scalar mix(const Array& images, const Index& start, const Scalar& offset,
           const Neighbourhood& neighbourhood, Op combine = Op::kAdd);

}  // namespace fluorite
