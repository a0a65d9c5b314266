#pragma once

#include <vector>

#include "ir/number.h"
#include "loader/tensor.h"

namespace fluorite {

// A narrow type is taken as its bytes.
inline DType dtype_of(DLDataType type) {
  using enum DType::Family;
  if (loader::is_narrow(type)) return kUInt8;
  switch (type.code) {
      // clang-format off
    case kDLBool: return {kBool, type.bits};
    case kDLInt: return {kInt, type.bits};
    case kDLUInt: return {kUInt, type.bits};
    case kDLBfloat: return {kBFloat, type.bits};
    default: return {kFloat, type.bits};
      // clang-format on
  }
}

// Row-major.
inline std::vector<Number> elements_of(const loader::Tensor& tensor) {
  const DType type = dtype_of(tensor.type);
  std::vector<Number> elements(tensor.bytes.size() / type.bytes());
  for (size_t k = 0; k < elements.size(); ++k) elements[k] = read_number(tensor.bytes, type, k);
  return elements;
}

}  // namespace fluorite
