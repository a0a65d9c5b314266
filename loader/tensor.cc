#include "loader/tensor.h"

#include <cstring>
#include <utility>

#include "runtime/type_names.h"

namespace fluorite::loader {
namespace {

constexpr std::pair<char, DLDataTypeCode> kNumpyKinds[] = {
    {'b', kDLBool}, {'i', kDLInt}, {'u', kDLUInt}, {'f', kDLFloat}, {'c', kDLComplex}};

constexpr DLDataType kMlDtypes[] = {{kDLBfloat, 16, 1},
                                    {kDLInt, 2, 1},
                                    {kDLInt, 4, 1},
                                    {kDLUInt, 2, 1},
                                    {kDLUInt, 4, 1},
                                    {kDLFloat8_e4m3fn, 8, 1},
                                    {kDLFloat8_e4m3fnuz, 8, 1},
                                    {kDLFloat8_e5m2, 8, 1},
                                    {kDLFloat8_e5m2fnuz, 8, 1},
                                    {kDLFloat8_e8m0fnu, 8, 1},
                                    {kDLFloat4_e2m1fn, 4, 1}};

// Copies the axes from `axis` inwards, and returns the end of what it wrote.
std::byte* copy_strided(const DLTensor& source, int axis, const std::byte* from, std::byte* to) {
  const int64_t element_bytes = fluorite_element_bytes(source.dtype);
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

bool is_narrow(DLDataType type) { return type.bits < 8 || type.code > kDLBool; }

std::string ml_dtypes_name(DLDataType type) {
  const type_spelling spelling = spelling_of(type);
  return spelling.family + std::to_string(type.bits) + spelling.format;
}

std::optional<DLDataType> type_from_ml_dtypes(std::string_view name) {
  for (const DLDataType type : kMlDtypes) {
    if (ml_dtypes_name(type) == name) return type;
  }
  return std::nullopt;
}

std::optional<char> numpy_kind(DLDataType type) {
  if (is_narrow(type)) return std::nullopt;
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
