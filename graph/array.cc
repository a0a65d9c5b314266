#include "graph/array.h"

#include <utility>

namespace fluorite {

Scalar Array::operator()(Index at, Dim when) const {
  return Scalar::load(type.element, access(std::move(at)), std::move(when));
}

Scalar Array::offset(size_t axis, const Scalar& position) const {
  const Dim stride = product(std::span(type.shape).subspan(axis + 1));
  const Scalar wide = cast(kInt64, position);
  return stride == 1 ? wide : wide * Scalar::of(stride);
}

Scalar Array::pick(Index at, size_t axis, const Scalar& position) const {
  const Scalar& source = position->op == Op::kCast ? position->operands[0] : position;
  if (source->op == Op::kDim && position.type().bits >= kInt32.bits &&
      position.type().is_integer()) {
    at[axis] += source->dim;
    return (*this)(std::move(at));
  }
  return Scalar::load_offset(type.element, access(std::move(at)), offset(axis, position));
}

Stage Array::fill(Scalar value) const {
  return {.extents = type.shape, .value = std::move(value), .store = access(axes(type.rank()))};
}

Stage Array::in_steps(Shape extents, Reduction steps, Index at) const {
  return {.extents = std::move(extents),
          .value = Scalar::reduced(type.element),
          .store = access(std::move(at)),
          .reduction = std::move(steps)};
}

}  // namespace fluorite
