#pragma once

#include "graph/graph.h"

namespace fluorite {

// A buffer under one shape, for lowerings that take several kernels.
struct Array {
  BufferId buffer = 0;
  TensorType type;

  const Shape& shape() const { return type.shape; }
  // The same elements.
  Array viewed_as(Shape view) const { return {buffer, {type.element, std::move(view)}}; }

  Access access(Index at) const { return {buffer, type.shape, std::move(at)}; }
  Scalar operator()(Index at, Dim when = 1) const;
  // How far it is to `position` along an axis, in elements.
  Scalar offset(size_t axis, const Scalar& position) const;
  // The element that lies `position` past `at` along an axis. It must exist.
  Scalar pick(Index at, size_t axis, const Scalar& position) const;

  // The stage that stores `value` at every point.
  Stage fill(Scalar value) const;
  // The irregular stage that stores at `at`, for every point of `extents` and of its steps.
  Stage in_steps(Shape extents, Reduction steps, Index at) const;
};

}  // namespace fluorite
