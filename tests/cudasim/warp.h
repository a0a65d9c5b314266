// The state that instruction handlers work on, and the means to write a handler as a scalar lambda.
#pragma once

#include <deque>
#include <tuple>
#include <type_traits>

#ifdef __AVX__
#include <immintrin.h>
#endif

#include "kernel.h"

namespace cudasim {

struct Launch;
class Counters;
class RaceDetector;

struct Block {
  const Launch* launch;
  Dim3 id;
  std::vector<u8> shared;
  RaceDetector* races = nullptr;  // null when switched off
  Counters* counters = nullptr;   // null unless profiling
};

// A cp.async that has been issued but not yet waited for.
struct PendingCopy {
  const Instr* instr;
  u64 group;
  u32 mask;
  u64 address[32];
  u8 data[32 * 16];
};

struct Warp {
  u8* files[2];  // registers, constants
  u32 live;      // lanes that exist and have not exited
  u32 index;
  u32 polls;  // accesses that may be part of a spin loop
  Block* block;
  u8* local;  // the lanes' frames, one after another
  u32 threadId[3][32];
  std::deque<PendingCopy> copies;
  u64 copyGroup;

  template <class T = u32>
  T* cells(Ref r) const {
    return reinterpret_cast<T*>(files[r >> 31] + (r & ~constantBit));
  }

  template <class T>
  void write(Ref r, const T* values, u32 mask) const {
    T* to = cells<T>(r);
    if (mask != live) return blend(to, values, mask);
    for (int lane = 0; lane < 32; lane++) to[lane] = values[lane];
  }

  // Predicate cells hold 0 or ~0.
  u32 predicateMask(Ref r) const {
    u32 mask = 0;
#ifdef __AVX__
    for (int i = 0; i < 32; i += 8)
      mask |= u32(_mm256_movemask_ps(_mm256_load_ps(cells<float>(r) + i))) << i;
#else
    for (int lane = 0; lane < 32; lane++) mask |= cells(r)[lane] & 1u << lane;
#endif
    return mask;
  }

  static void blend(u32* to, const u32* from, u32 mask);
  static void blend(u64* to, const u64* from, u32 mask);

  // Ends the launch, naming the kernel, PTX line, block and thread.
  [[noreturn]] void fault(Status status, const Instr& in, int lane, const std::string& what) const;
};

// for (int lane : Lanes{mask})
struct Lanes {
  u32 mask;
  Lanes begin() const { return *this; }
  Lanes end() const { return {0}; }
  int operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const Lanes&) const = default;
};

// Narrow values are extended into a 32-bit cell when written, and truncated again when read.
template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
T fromCell(Cell<T> cell) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(cell);
  else
    return T(cell);
}

template <class T>
Cell<T> toCell(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<Cell<T>>(value);
  else if constexpr (std::is_same_v<T, bool>)
    return value ? ~0u : 0u;
  else
    return Cell<T>(value);
}

template <class F, class Signature = decltype(&F::operator())>
struct Lanewise;

template <class F, class Result, class... Args>
struct Lanewise<F, Result (F::*)(Args...) const> {
  template <size_t... i>
  static void apply(Warp& w, const Instr& in, u32 mask, std::index_sequence<i...>) {
    const void* sources[] = {w.cells(in.op[1 + i])...};
    alignas(64) Cell<Result> out[32];
    for (int lane = 0; lane < 32; lane++)
      out[lane] = toCell(F{}(fromCell<Args>(static_cast<const Cell<Args>*>(sources[i])[lane])...));
    w.write(in.op[0], out, mask);
  }
  [[gnu::flatten]] static void run(Warp& w, const Instr& in, u32 mask) {
    apply(w, in, mask, std::index_sequence_for<Args...>{});
  }
};

// The handler that applies a scalar lambda to every lane. The lambda also sees the junk in
// inactive lanes, so it must not trap.
template <class F>
Handler lanewise(F) {
  return &Lanewise<F>::run;
}

}  // namespace cudasim
