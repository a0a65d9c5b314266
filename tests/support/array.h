// Shapes, indices, and the row-major array that oracles compute with.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace fluorite::test {

using Shape = std::vector<int64_t>;
using Index = std::vector<int64_t>;

int64_t product(std::span<const int64_t> extents);

// Throws if the index is outside the shape, so that a wrong oracle cannot pass by luck.
int64_t ravel(const Index& index, const Shape& shape);
Index unravel(int64_t offset, const Shape& shape);

template <class T>
struct Array {
  Shape shape;
  std::vector<T> elements;

  const T& at(const Index& index) const { return elements[ravel(index, shape)]; }
};

// The array whose element at each index is `element(index)`.
template <class Element>
auto tabulate(const Shape& shape, Element element) {
  Array<std::decay_t<decltype(element(Index{}))>> result{.shape = shape};
  for (int64_t offset = 0, count = product(shape); offset < count; ++offset) {
    result.elements.push_back(element(unravel(offset, shape)));
  }
  return result;
}

}  // namespace fluorite::test
