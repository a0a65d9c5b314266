#include "support/array.h"

#include <functional>
#include <numeric>
#include <stdexcept>

namespace fluorite::test {

int64_t product(std::span<const int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

int64_t ravel(const Index& index, const Shape& shape) {
  if (index.size() != shape.size()) throw std::out_of_range("the index has the wrong rank");
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape[axis]) {
      throw std::out_of_range("the index is outside the shape");
    }
    offset = offset * shape[axis] + index[axis];
  }
  return offset;
}

Index unravel(int64_t offset, const Shape& shape) {
  Index index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis]) {
    index[axis] = offset % shape[axis];
  }
  return index;
}

}  // namespace fluorite::test
