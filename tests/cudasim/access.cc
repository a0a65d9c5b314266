#include "access.h"

#include "counters.h"
#include "launch.h"
#include "memory.h"

namespace cudasim {
namespace {

std::string describe(const Access& a, const char* space) {
  const char* verb = a.intent == Intent::Read    ? "read"
                     : a.intent == Intent::Write ? "write"
                                                 : "atomic";
  return format("%s %s of %u bytes", space, verb, a.bytes);
}

// Points every lane into `memory`, and returns those that are misaligned or outside it.
u32 locate(Access& a, u64 base, u64 size, u8* memory) {
  if (size < a.bytes) return ~0u;
  u64 last = size - a.bytes, alignment = a.bytes - 1, bad = 0;
  for (u64 lane = 0; lane < 32; lane++) {
    u64 offset = a.address[lane] - base;
    // Either sign bit is set exactly when the offset is outside [0, last].
    bad |= ((offset | (last - offset) | -(a.address[lane] & alignment)) >> 63) << lane;
    a.host[lane] = reinterpret_cast<u8*>(u64(memory) + offset);
  }
  return bad;
}

void resolveGlobal(Access& a, Warp& w, u32 mask) {
  const Allocation* first = findAllocation(a.address[*Lanes{mask}]);
  u32 rest = first ? locate(a, first->base, first->size, first->host) & mask : mask;
  for (int lane : Lanes{rest}) {
    u64 address = a.address[lane];
    const Allocation* found = findAllocation(address);
    if (!found || !found->holds(address, a.bytes))
      w.fault(IllegalAddress, a.in, lane,
              "out-of-bounds " + describe(a, "global") + ": " + describeAddress(address));
    if (address % a.bytes)
      w.fault(MisalignedAddress, a.in, lane,
              "misaligned " + describe(a, "global") + ": " + describeAddress(address));
    a.host[lane] = found->at(address);
  }
}

void resolveWithin(Access& a, Warp& w, u32 mask, const char* space, const u8* memory, u64 size) {
  u32 bad = locate(a, 0, size, const_cast<u8*>(memory)) & mask;
  if (!bad) return;
  int lane = *Lanes{bad};
  u64 offset = a.address[lane];
  bool inside = offset < size && offset + a.bytes <= size;
  w.fault(inside ? MisalignedAddress : IllegalAddress, a.in, lane,
          format("%s %s: offset %ld of %lu bytes", inside ? "misaligned" : "out-of-bounds",
                 describe(a, space).c_str(), s64(offset), size));
}

void resolveGeneric(Access& a, Warp& w, u32 mask) {
  u64 windowBits = 0;
  for (u64 address : a.address) windowBits |= address ^ deviceWindow;
  if (windowBits < deviceWindow) return a.resolve(w, Space::Global, mask);

  constexpr std::pair<Space, u64> windows[] = {{Space::Shared, sharedWindow},
                                               {Space::Local, localWindow},
                                               {Space::Param, paramWindow},
                                               {Space::Global, 0}};
  for (auto [space, window] : windows) {
    u32 lanes = 0;
    for (int lane : Lanes{mask}) lanes |= u32(!window || inWindow(a.address[lane], window)) << lane;
    if (!lanes) continue;
    Access part = a;
    for (u64& address : part.address) address -= window;
    part.resolve(w, space, lanes);
    for (int lane : Lanes{lanes}) a.host[lane] = part.host[lane];
    mask &= ~lanes;
  }
}

}  // namespace

void Access::setAddresses(const Warp& w, Ref base, bool wide, s64 offset) {
  const u64* wideCells = w.cells<u64>(base);
  const u32* narrowCells = w.cells(base);
  if (wide)
    for (int lane = 0; lane < 32; lane++) address[lane] = wideCells[lane] + offset;
  else
    for (int lane = 0; lane < 32; lane++) address[lane] = s32(narrowCells[lane] + u32(offset));
}

void Access::resolve(Warp& w, Space space, u32 mask) {
  Block& block = *w.block;
  const Launch& launch = *block.launch;
  switch (space) {
    case Space::Generic:
      return resolveGeneric(*this, w, mask);
    case Space::Global:
    case Space::Const:
      resolveGlobal(*this, w, mask);
      break;
    case Space::Shared:
      resolveWithin(*this, w, mask, "shared", block.shared.data(), block.shared.size());
      if (block.races && !synchronizing) block.races->check(w, *this, mask);
      break;
    case Space::Param:
      resolveWithin(*this, w, mask, "parameter", launch.arguments.data(),
                    intent == Intent::Read ? launch.arguments.size() : 0);
      break;
    default:
      u64 frame = launch.kernel->localBytes;
      resolveWithin(*this, w, mask, "local", w.local, frame);
      for (u64 lane = 0; lane < 32; lane++) host[lane] += lane * frame;
  }
  if (block.counters) block.counters->countAccess(*this, space, mask);
}

RaceDetector::RaceDetector(u32 sharedBytes, u32 granule)
    : uses(divideUp(sharedBytes, granule)), granuleBits(std::countr_zero(granule)) {}

void RaceDetector::barrier() {
  if (++epoch) return;
  uses.assign(uses.size(), {});
  epoch = 1;
}

void RaceDetector::check(const Warp& w, const Access& a, u32 mask) {
  const u32 self = 1u << w.index, now = epoch, shift = granuleBits, count = a.bytes >> shift,
            line = a.in.line;
  // `conflicts` updates a granule's record and returns the warps that the access races with.
  auto forEachGranule = [&](auto conflicts) {
    u64 previous = ~0ull;
    for (int lane : Lanes{mask}) {
      if (a.address[lane] == previous) continue;
      previous = a.address[lane];
      Use* use = &uses[previous >> shift];
      for (u32 i = 0; i < count; i++, use++) {
        if (use->epoch != now) *use = {now};
        Use before = *use;
        if (u32 others = conflicts(*use, lane, i << shift) & ~self)
          report(w, a, lane, before, others);
      }
    }
  };
  if (a.intent == Intent::Read) {
    forEachGranule([&](Use& use, int, u32) {
      use.readers |= self;
      use.readLine = line;
      return (use.writers & self ? 0 : use.writers) | use.atomics;
    });
  } else if (a.intent == Intent::Atomic) {
    forEachGranule([&](Use& use, int, u32) {
      use.atomics |= self;
      use.writeLine = line;
      return use.readers | use.writers;
    });
  } else {
    forEachGranule([&](Use& use, int lane, u32 offset) {
      bool repeat = use.writers && !memcmp(a.host[lane] + offset,
                                           a.written + lane * a.bytes + offset, 1u << shift);
      u32 others = use.atomics | (repeat ? 0 : use.readers | use.writers);
      use.writers |= self;
      use.writeLine = line;
      return others;
    });
  }
}

void RaceDetector::report(const Warp& w, const Access& a, int lane, const Use& use,
                          u32 others) const {
  u32 wrote = others & (use.writers | use.atomics);
  w.fault(LaunchFailed, a.in, lane,
          format("shared-memory race: %s at offset %lu, which warp %d %s at PTX line %u with no "
                 "barrier in between",
                 describe(a, "shared").c_str(), a.address[lane], *Lanes{wrote ? wrote : others},
                 wrote ? "wrote" : "read", wrote ? use.writeLine : use.readLine));
}

}  // namespace cudasim
