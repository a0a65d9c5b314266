// What a launch did, counted while it runs. Each host thread has its own; they are added at the
// end.
#pragma once

#include <bitset>
#include <unordered_map>

#include "access.h"

namespace cudasim {

// The 32-byte sectors of global memory that were touched.
class SectorSet {
 public:
  void insert(u64 sector);
  void merge(const SectorSet& other);
  u64 countBetween(u64 first, u64 last) const;

 private:
  static constexpr u64 pageSectors = 1024;
  std::unordered_map<u64, std::bitset<pageSectors>> pages;
  u64 recentPage = ~0ull;
  std::bitset<pageSectors>* recent = nullptr;
};

class Counters {
 public:
  // Cost is in sectors for global memory, wavefronts for shared, and bytes for local.
  struct Traffic {
    u64 requests = 0, cost = 0, ideal = 0;
  };

  // One memory instruction. Arrays are indexed by whether it writes, here and below.
  struct Site {
    u64 firstSector[2] = {~0ull, ~0ull}, lastSector[2] = {};
    u64 excessSectors = 0, excessWavefronts = 0;
  };

  u64 warpInstructions[unitCount] = {}, laneInstructions[unitCount] = {};
  u64 tensorSteps = 0;  // of 16x8 outputs by 16 bytes of depth
  u64 l1Cycles = 0;
  Traffic global[2], shared[2], local[2];
  std::vector<Site> sites;  // by pc

  explicit Counters(const Kernel& kernel) : sites(kernel.code.size()), code(kernel.code.data()) {}
  void countAccess(const Access& access, Space space, u32 mask);
  void add(const Counters& other);
  // Exact for a whole grid; for a sample, scaled up but kept within the address ranges seen.
  double uniqueBytes(bool written, double scale) const;

 private:
  const Instr* code;
  SectorSet touched[2];

  void countGlobal(const Access& access, u32 mask);
  void countShared(const Access& access, u32 mask);
};

}  // namespace cudasim
