#include "support/tensor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>
#include <stdexcept>

namespace fluorite::test {
namespace {

template <class Function>
auto with_element(const Tensor& tensor, int64_t offset, Function function) {
  return dispatch(tensor.type(), [&](auto element) {
    std::memcpy(&element, tensor.bytes_at(offset).data(), sizeof element);
    return function(element);
  });
}

}  // namespace

Tensor::Tensor(ElementType type, Shape shape)
    : type_(type), shape_(std::move(shape)), bytes_(product(shape_) * type.bytes()) {}

Tensor::Tensor(ElementType type, Shape shape, const std::vector<double>& values)
    : Tensor(type, std::move(shape)) {
  if (std::ssize(values) != size()) throw std::invalid_argument("the values do not fit the shape");
  for (int64_t offset = 0; offset < size(); ++offset) set(offset, values[offset]);
}

std::span<std::byte> Tensor::bytes_at(int64_t offset) {
  return bytes().subspan(offset * type_.bytes(), type_.bytes());
}

std::span<const std::byte> Tensor::bytes_at(int64_t offset) const {
  return bytes().subspan(offset * type_.bytes(), type_.bytes());
}

double Tensor::value(int64_t offset) const {
  return with_element(*this, offset, [](auto element) { return static_cast<double>(element); });
}

Tensor Tensor::reshaped(Shape shape) const {
  if (product(shape) != size()) throw std::invalid_argument("the elements do not fit the shape");
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

std::string Tensor::type_text() const { return fmt::format("{}{}", type_.onnx_name, shape_); }

std::string Tensor::value_text(int64_t offset) const {
  return with_element(*this, offset, []<class T>(T element) {
    if constexpr (std::is_same_v<T, _Float16>) {
      return fmt::to_string(static_cast<float>(element));
    } else {
      return fmt::to_string(+element);  // Promotes, so that bools and bytes print as numbers.
    }
  });
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  constexpr int64_t kShown = 12;
  out << tensor.type_text() << " {";
  for (int64_t offset = 0; offset < std::min(tensor.size(), kShown); ++offset) {
    out << (offset ? ", " : "") << tensor.value_text(offset);
  }
  return out << (tensor.size() > kShown ? ", ...}" : "}");
}

}  // namespace fluorite::test
