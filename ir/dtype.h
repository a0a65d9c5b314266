#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace fluorite {

// An element type.
struct DType {
  enum class Family : uint8_t {
    kBool,
    kInt,
    kUInt,
    kFloat,
    kBFloat,
    // Narrow types have no arithmetic, and count as neither integers nor floats. An element is a
    // code in the low bits of a byte, which can be moved or cast bit for bit.
    kNarrowInt,
    kNarrowUInt,
    kE4M3FN,
    kE4M3FNUZ,
    kE5M2,
    kE5M2FNUZ,
    kE8M0,
    kE2M1,
  };

  Family family = Family::kFloat;
  uint8_t bits = 32;  // A bool takes a byte.

  constexpr size_t bytes() const { return (bits + 7) / 8; }
  constexpr bool is_narrow() const { return family >= Family::kNarrowInt; }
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

inline constexpr DType kInt2{DType::Family::kNarrowInt, 2};
inline constexpr DType kInt4{DType::Family::kNarrowInt, 4};
inline constexpr DType kUInt2{DType::Family::kNarrowUInt, 2};
inline constexpr DType kUInt4{DType::Family::kNarrowUInt, 4};
inline constexpr DType kFloat8E4M3FN{DType::Family::kE4M3FN, 8};
inline constexpr DType kFloat8E4M3FNUZ{DType::Family::kE4M3FNUZ, 8};
inline constexpr DType kFloat8E5M2{DType::Family::kE5M2, 8};
inline constexpr DType kFloat8E5M2FNUZ{DType::Family::kE5M2FNUZ, 8};
inline constexpr DType kFloat8E8M0{DType::Family::kE8M0, 8};
inline constexpr DType kFloat4E2M1{DType::Family::kE2M1, 4};

// As NumPy or ml_dtypes spells it: "float32".
std::string to_string(DType type);

}  // namespace fluorite
