#pragma once

#include <cstdint>
#include <string_view>

#include "dlpack/dlpack.h"

namespace fluorite::test {

struct ElementType {
  std::string_view onnx_name;
  std::string_view numpy_name;
  DLDataTypeCode code;
  uint8_t bits;

  int64_t bytes() const { return bits / 8; }
  bool is_float() const { return code == kDLFloat; }
  DLDataType dlpack() const { return {static_cast<uint8_t>(code), bits, 1}; }
  bool operator==(const ElementType&) const = default;
};

inline constexpr ElementType kBool{"bool", "bool", kDLBool, 8};
inline constexpr ElementType kInt8{"int8", "int8", kDLInt, 8};
inline constexpr ElementType kInt16{"int16", "int16", kDLInt, 16};
inline constexpr ElementType kInt32{"int32", "int32", kDLInt, 32};
inline constexpr ElementType kInt64{"int64", "int64", kDLInt, 64};
inline constexpr ElementType kUint8{"uint8", "uint8", kDLUInt, 8};
inline constexpr ElementType kUint16{"uint16", "uint16", kDLUInt, 16};
inline constexpr ElementType kUint32{"uint32", "uint32", kDLUInt, 32};
inline constexpr ElementType kUint64{"uint64", "uint64", kDLUInt, 64};
inline constexpr ElementType kFloat16{"float16", "float16", kDLFloat, 16};
inline constexpr ElementType kFloat32{"float", "float32", kDLFloat, 32};
inline constexpr ElementType kFloat64{"double", "float64", kDLFloat, 64};

ElementType element_type(DLDataType type);
ElementType element_type(std::string_view numpy_name);

// Calls `function` with a zero of the C++ type that holds `type`.
template <class Function>
auto dispatch(ElementType type, Function function) {
  const bool is_signed = type.code == kDLInt;
  if (type.code == kDLBool) return function(bool{});
  switch (type.bits) {
    case 8:
      return is_signed ? function(int8_t{}) : function(uint8_t{});
    case 16:
      if (type.is_float()) return function(_Float16{});
      return is_signed ? function(int16_t{}) : function(uint16_t{});
    case 32:
      if (type.is_float()) return function(float{});
      return is_signed ? function(int32_t{}) : function(uint32_t{});
    default:
      if (type.is_float()) return function(double{});
      return is_signed ? function(int64_t{}) : function(uint64_t{});
  }
}

}  // namespace fluorite::test
