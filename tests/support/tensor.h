#pragma once

#include <cstddef>
#include <cstring>
#include <iosfwd>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "support/array.h"
#include "support/element_type.h"

namespace fluorite::test {

// A model's input or output, as a value. Elements are kept as bytes, so NaN payloads survive.
class Tensor {
 public:
  // All zeros.
  Tensor(ElementType type, Shape shape);
  // The values are row-major, and converted to `type`.
  Tensor(ElementType type, Shape shape, const std::vector<double>& values);
  Tensor(ElementType type, const Array<double>& values)
      : Tensor(type, values.shape, values.elements) {}

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return std::ssize(bytes_) / type_.bytes(); }

  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes_at(int64_t offset);
  std::span<const std::byte> bytes_at(int64_t offset) const;

  double value(int64_t offset) const;
  double at(const Index& index) const { return value(ravel(index, shape_)); }

  template <class Number>
  void set(int64_t offset, Number number) {
    dispatch(type_, [&](auto element) {
      element = static_cast<decltype(element)>(number);
      std::memcpy(bytes_at(offset).data(), &element, sizeof element);
    });
  }

  Tensor reshaped(Shape shape) const;

  // "float[2, 3]"
  std::string type_text() const;
  // The shortest text that reads back as the element.
  std::string value_text(int64_t offset) const;

 private:
  ElementType type_;
  Shape shape_;
  std::vector<std::byte> bytes_;
};

using Tensors = std::map<std::string, Tensor>;

// Prints the type and the first few elements.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace fluorite::test
