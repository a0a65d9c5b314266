// One memory instruction of one warp: checks its addresses and finds the bytes behind them.
#pragma once

#include "warp.h"

namespace cudasim {

enum class Intent : u8 { Read, Write, Atomic };

struct Access {
  const Instr& in;
  Intent intent;
  u32 bytes;                    // per lane
  const u8* written = nullptr;  // a Write's new bytes, lane after lane
  bool synchronizing = false;   // volatile or ordered, hence not a race
  bool matrix = false;          // lanes give row addresses, as in ldmatrix
  alignas(64) u64 address[32];
  alignas(64) u8* host[32];

  Access(const Instr& in, Intent intent, u32 bytes) : in(in), intent(intent), bytes(bytes) {}

  void setAddresses(const Warp& w, Ref base, bool wide, s64 offset);
  // Sets `host` for the lanes in `mask` or faults; also feeds the race check and the profile.
  void resolve(Warp& w, Space space, u32 mask);
};

// Finds shared-memory bytes that one warp writes and another uses with no barrier in between.
// Warps that store the same value to the same place do not race.
class RaceDetector {
 public:
  RaceDetector(u32 sharedBytes, u32 granule);
  void barrier();
  void check(const Warp& w, const Access& access, u32 mask);

 private:
  struct Use {
    u32 epoch;
    u32 readers, writers, atomics;  // sets of warps
    u32 readLine, writeLine;
  };
  std::vector<Use> uses;
  u32 granuleBits;
  u32 epoch = 1;

  [[noreturn]] void report(const Warp& w, const Access& access, int lane, const Use& use,
                           u32 others) const;
};

}  // namespace cudasim
