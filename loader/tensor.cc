#include "loader/tensor.h"

#include <cstring>
#include <utility>

namespace fluorite::loader {
namespace {

constexpr std::pair<char, DLDataTypeCode> kNumpyKinds[] = {
    {'b', kDLBool}, {'i', kDLInt}, {'u', kDLUInt}, {'f', kDLFloat}, {'c', kDLComplex}};

// Copies the axes from `axis` inwards, and returns the end of what it wrote.
std::byte* copy_strided(const DLTensor& source, int axis, const std::byte* from, std::byte* to) {
  const int64_t element_bytes = source.dtype.bits / 8;
  if (axis == source.ndim) {
    std::memcpy(to, from, element_bytes);
    return to + element_bytes;
  }
  for (int64_t i = 0; i < source.shape[axis]; ++i) {
    to = copy_strided(source, axis + 1, from + i * source.strides[axis] * element_bytes, to);
  }
  return to;
}

}  // namespace

Tensor Tensor::zeros(DLDataType type, std::vector<int64_t> shape) {
  Tensor tensor{.type = type, .shape = std::move(shape)};
  const DLTensor view = tensor.view();
  tensor.bytes.resize(fluorite_tensor_bytes(&view));
  return tensor;
}

Tensor Tensor::copy_of(const DLTensor& source) {
  Tensor copy = zeros(source.dtype, {source.shape, source.shape + source.ndim});
  if (copy.bytes.empty()) return copy;
  const std::byte* first = static_cast<const std::byte*>(source.data) + source.byte_offset;
  if (source.strides) {
    copy_strided(source, 0, first, copy.bytes.data());
  } else {
    std::memcpy(copy.bytes.data(), first, copy.bytes.size());
  }
  return copy;
}

DLTensor Tensor::view() const {
  return {.data = const_cast<std::byte*>(bytes.data()),
          .device = {kDLCPU, 0},
          .ndim = static_cast<int32_t>(shape.size()),
          .dtype = type,
          .shape = const_cast<int64_t*>(shape.data())};
}

std::optional<char> numpy_kind(DLDataType type) {
  for (const auto& [kind, code] : kNumpyKinds) {
    if (code == type.code) return kind;
  }
  return std::nullopt;
}

std::optional<DLDataType> type_from_numpy(char kind, size_t element_bytes) {
  if (element_bytes == 0 || element_bytes > 16) return std::nullopt;
  for (const auto& [known, code] : kNumpyKinds) {
    if (known == kind)
      return DLDataType{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * element_bytes), 1};
  }
  return std::nullopt;
}

}  // namespace fluorite::loader
