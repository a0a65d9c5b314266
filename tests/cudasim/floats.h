// Scalar floating-point functions, branch-free so that loops over lanes vectorize.
#pragma once

#include <cmath>

#include "common.h"

namespace cudasim {

inline u32 bitsOf(float x) { return std::bit_cast<u32>(x); }
inline float floatOf(u32 bits) { return std::bit_cast<float>(bits); }

inline float flushSubnormal(float x) {
  return floatOf(bitsOf(x) & (bitsOf(x) & 0x7f800000 ? ~0u : 0x80000000));
}

template <class T>
T saturate(T x) {
  return x > 0 ? (x < 1 ? x : T(1)) : T(0);
}

// A NaN operand is ignored, and -0 is less than +0.
template <class T>
T minimum(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, u32, u64>;
  T tie = std::bit_cast<T>(std::bit_cast<Bits>(a) | std::bit_cast<Bits>(b));
  return a == b ? tie : ((a < b) | (b != b)) ? a : b;
}

template <class T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}

// Rounds to odd, so that rounding the result again to fewer bits equals rounding once.
inline float narrowSticky(double x) {
  float near = float(x);
  u32 towardZero = bitsOf(near) - (std::abs(double(near)) > std::abs(x));
  return floatOf(towardZero | (double(near) != x));
}

// The 16-bit formats: widen reads the low half of a cell, narrow rounds to nearest even.
struct Half {
  static constexpr u32 infinity = 0x7c00;
  static float widen(u32 h) {
    u32 magnitude = h & 0x7fff;
    u32 normal = (magnitude << 13) + (magnitude >= infinity ? 224u << 23 : 112u << 23);
    u32 subnormal = bitsOf(float(s32(magnitude)) * 0x1p-24f);
    return floatOf((magnitude < 0x400 ? subnormal : normal) | (h & 0x8000) << 16);
  }
  static u32 narrow(float x) {
    u32 magnitude = bitsOf(x) & 0x7fffffff;
    u32 normal =
        std::min((magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, u32(infinity));
    u32 subnormal =
        bitsOf(floatOf(magnitude) + 0.5f) - bitsOf(0.5f);  // the sum's last place is 2^-24
    return x != x ? 0x7fff
                  : (magnitude < 113u << 23 ? subnormal : normal) | (bitsOf(x) >> 16 & 0x8000);
  }
};

struct BFloat {
  static constexpr u32 infinity = 0x7f80;
  static float widen(u32 h) { return floatOf(h << 16); }
  static u32 narrow(float x) {
    return x != x ? 0x7fff : (bitsOf(x) + 0x7fff + (bitsOf(x) >> 16 & 1)) >> 16;
  }
};

}  // namespace cudasim
