#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace fluorite {

// An element type.
struct DType {
  enum class Family : uint8_t { kBool, kInt, kUInt, kFloat, kBFloat };

  Family family = Family::kFloat;
  uint8_t bits = 32;  // In memory. A bool takes a byte.

  constexpr size_t bytes() const { return bits / 8; }
  constexpr bool is_bool() const { return family == Family::kBool; }
  constexpr bool is_integer() const { return family == Family::kInt || family == Family::kUInt; }
  constexpr bool is_signed_integer() const { return family == Family::kInt; }
  constexpr bool is_float() const { return family == Family::kFloat || family == Family::kBFloat; }
  constexpr bool operator==(const DType&) const = default;
};

inline constexpr DType kBool{DType::Family::kBool, 8};
inline constexpr DType kInt8{DType::Family::kInt, 8};
inline constexpr DType kInt16{DType::Family::kInt, 16};
inline constexpr DType kInt32{DType::Family::kInt, 32};
inline constexpr DType kInt64{DType::Family::kInt, 64};
inline constexpr DType kUInt8{DType::Family::kUInt, 8};
inline constexpr DType kUInt16{DType::Family::kUInt, 16};
inline constexpr DType kUInt32{DType::Family::kUInt, 32};
inline constexpr DType kUInt64{DType::Family::kUInt, 64};
inline constexpr DType kFloat16{DType::Family::kFloat, 16};
inline constexpr DType kBFloat16{DType::Family::kBFloat, 16};
inline constexpr DType kFloat32{DType::Family::kFloat, 32};
inline constexpr DType kFloat64{DType::Family::kFloat, 64};

// As NumPy spells it: "float32".
std::string to_string(DType type);

}  // namespace fluorite
