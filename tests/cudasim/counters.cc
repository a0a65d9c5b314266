#include "counters.h"

namespace cudasim {
namespace {

// The distinct addresses of the lanes in `mask`, ascending.
int distinctAddresses(const Access& a, u32 mask, u64* out) {
  int count = 0;
  bool ascending = true;
  for (int lane : Lanes{mask}) {
    u64 address = a.address[lane];
    if (count && address == out[count - 1]) continue;
    ascending &= !count || address > out[count - 1];
    out[count++] = address;
  }
  if (ascending) return count;
  std::sort(out, out + count);
  return std::unique(out, out + count) - out;
}

// The most distinct addresses that any one of the 32 four-byte banks has to serve.
u32 wavefronts(const Access& a, u32 mask) {
  const u32 unitBits = std::countr_zero(std::max(a.bytes, 4u)), banks = 128 >> unitBits;
  u32 served[32][32], worst = 1;
  u8 count[32] = {};
  for (int lane : Lanes{mask}) {
    u32 unit = a.address[lane] >> unitBits, bank = unit & (banks - 1),
        *end = served[bank] + count[bank];
    if (a.intent != Intent::Atomic && std::find(served[bank], end, unit) != end) continue;
    *end = unit;
    worst = std::max<u32>(worst, ++count[bank]);
  }
  return worst;
}

// Whether every lane in `mask` has the same address as lane ^ distance, if that is active.
bool pairedUp(const Access& a, u32 mask, int distance) {
  for (int lane : Lanes{mask})
    if (mask >> (lane ^ distance) & 1 && a.address[lane] != a.address[lane ^ distance])
      return false;
  return true;
}

}  // namespace

void SectorSet::insert(u64 sector) {
  if (sector / pageSectors != recentPage) recent = &pages[recentPage = sector / pageSectors];
  (*recent)[sector % pageSectors] = true;
}

void SectorSet::merge(const SectorSet& other) {
  for (const auto& [page, bits] : other.pages) pages[page] |= bits;
}

u64 SectorSet::countBetween(u64 first, u64 last) const {
  u64 count = 0;
  for (const auto& [page, bits] : pages) {
    u64 begin = page * pageSectors, end = begin + pageSectors - 1;
    if (end < first || begin > last) continue;
    u64 below = first > begin ? first - begin : 0, above = last < end ? end - last : 0;
    count += (bits >> below << (below + above)).count();
  }
  return count;
}

void Counters::countAccess(const Access& a, Space space, u32 mask) {
  if (space == Space::Global) {
    countGlobal(a, mask);
  } else if (space == Space::Shared) {
    countShared(a, mask);
  } else if (space == Space::Local) {
    Traffic& traffic = local[a.intent != Intent::Read];
    traffic.requests++;
    traffic.cost += a.bytes * std::popcount(mask);
    l1Cycles += divideUp(a.bytes * std::popcount(mask), 128);
  }
}

void Counters::countGlobal(const Access& a, u32 mask) {
  bool writes = a.intent != Intent::Read;
  u64 addresses[32], sectors = 0;
  int count = distinctAddresses(a, mask, addresses);
  for (int i = 0; i < count; i++) {
    if (i && addresses[i] / 32 == addresses[i - 1] / 32) continue;
    sectors++;
    touched[writes].insert(addresses[i] / 32);
  }
  u64 ideal = divideUp(count * a.bytes, 32);
  global[writes].requests++;
  global[writes].cost += sectors;
  global[writes].ideal += ideal;
  l1Cycles += divideUp(sectors, 4);
  Site& site = sites[&a.in - code];
  site.firstSector[writes] = std::min(site.firstSector[writes], addresses[0] / 32);
  site.lastSector[writes] = std::max(site.lastSector[writes], addresses[count - 1] / 32);
  site.excessSectors += sectors - ideal;
}

// A wavefront moves 128 bytes, so 8- and 16-byte accesses go half or a quarter of a warp at a
// time, or twice that when neighbouring lanes read the same address.
void Counters::countShared(const Access& a, u32 mask) {
  u32 lanes = std::min(32u, 128 / a.bytes), cost = 0, ideal = 0;
  if (lanes < 32 && a.intent == Intent::Read && !a.matrix &&
      (pairedUp(a, mask, 1) || pairedUp(a, mask, 2)))
    lanes *= 2;
  for (u32 first = 0; first < 32; first += lanes) {
    if (u32 phase = mask & ~0u >> (32 - lanes) << first) {
      cost += wavefronts(a, phase);
      ideal++;
    }
  }
  Traffic& traffic = shared[a.intent != Intent::Read];
  traffic.requests++;
  traffic.cost += cost;
  traffic.ideal += ideal;
  l1Cycles += cost;
  sites[&a.in - code].excessWavefronts += cost - ideal;
}

void Counters::add(const Counters& other) {
  for (int unit = 0; unit < unitCount; unit++) {
    warpInstructions[unit] += other.warpInstructions[unit];
    laneInstructions[unit] += other.laneInstructions[unit];
  }
  tensorSteps += other.tensorSteps;
  l1Cycles += other.l1Cycles;
  for (int writes = 0; writes < 2; writes++) {
    for (auto space : {&Counters::global, &Counters::shared, &Counters::local}) {
      Traffic& mine = (this->*space)[writes];
      const Traffic& theirs = (other.*space)[writes];
      mine = {mine.requests + theirs.requests, mine.cost + theirs.cost, mine.ideal + theirs.ideal};
    }
    touched[writes].merge(other.touched[writes]);
  }
  for (size_t pc = 0; pc < sites.size(); pc++) {
    Site& mine = sites[pc];
    const Site& theirs = other.sites[pc];
    mine.excessSectors += theirs.excessSectors;
    mine.excessWavefronts += theirs.excessWavefronts;
    for (int writes = 0; writes < 2; writes++) {
      mine.firstSector[writes] = std::min(mine.firstSector[writes], theirs.firstSector[writes]);
      mine.lastSector[writes] = std::max(mine.lastSector[writes], theirs.lastSector[writes]);
    }
  }
}

double Counters::uniqueBytes(bool written, double scale) const {
  std::vector<std::pair<u64, u64>> ranges;
  for (const Site& site : sites)
    if (site.lastSector[written])
      ranges.push_back({site.firstSector[written], site.lastSector[written]});
  std::sort(ranges.begin(), ranges.end());
  double sectors = 0;
  for (size_t i = 0; i < ranges.size();) {
    auto [first, last] = ranges[i];
    for (; i < ranges.size() && ranges[i].first <= last + 1; i++)
      last = std::max(last, ranges[i].second);
    sectors +=
        std::min<double>(touched[written].countBetween(first, last) * scale, last - first + 1);
  }
  return sectors * 32;
}

}  // namespace cudasim
