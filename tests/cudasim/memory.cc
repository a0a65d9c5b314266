#include "memory.h"

#include <unistd.h>

#include <cstdlib>
#include <map>

namespace cudasim {
namespace {

// Each device allocation sits alone in a 128 GiB slot, so a stray index never lands in another.
// Slots are reused as late as possible, which exposes use after free.
constexpr u32 slotBits = 37, slotCount = 1 << 18;
constexpr u64 slotMargin = 1ull << 35;
Allocation slots[slotCount];
u64 slotsIssued, totalBytes;

// Host memory that kernels may use, by address. Never destroyed: clients free memory at exit.
auto& hostAllocations = *new std::map<u64, Allocation>;

Allocation* slotOf(u64 address) {
  u64 index = (address - deviceWindow) >> slotBits;
  return index < slotCount ? &slots[index] : nullptr;
}

u32 freeSlot() {
  for (u32 tries = 0; tries < slotCount; tries++)
    if (u32 index = slotsIssued++ % slotCount; !slots[index].host) return index;
  fail(OutOfMemory, "too many live allocations");
}

}  // namespace

Allocation& allocate(u64 bytes, Allocation::Kind kind, Context* context) {
  // Poisoning touches every page, so the host's memory is a limit too.
  static const u64 limit =
      std::min<u64>(h100::memoryBytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8 * 7);
  Allocation made{0, bytes, nullptr, context, kind};
  u32 slot = made.onDevice() ? freeSlot() : 0;
  if (bytes <= limit - totalBytes)
    made.host = static_cast<u8*>(aligned_alloc(256, roundUp(bytes + 1, 256)));
  if (!made.host)
    fail(OutOfMemory, format("cannot allocate %lu bytes with %lu in use", bytes, totalBytes));
  // What a sample leaves unwritten must not send later kernels down their paths for NaN.
  if (Settings::read().sample) {
    memset(made.host, 0, bytes);
  } else {
    poison(made.host, bytes);
  }
  totalBytes += bytes;
  made.base =
      made.onDevice() ? deviceWindow + (u64(slot) << slotBits) + slotMargin : u64(made.host);
  return (made.onDevice() ? slots[slot] : hostAllocations[made.base]) = made;
}

void registerHostMemory(void* memory, u64 bytes, Context* context) {
  u64 base = u64(memory);
  auto next = hostAllocations.lower_bound(base);
  if (findAllocation(base) || (next != hostAllocations.end() && next->first < base + bytes))
    fail(HostMemoryAlreadyRegistered);
  hostAllocations[base] = {base, bytes, static_cast<u8*>(memory), context, Allocation::Registered};
}

void release(const Allocation& allocation) {
  if (allocation.kind != Allocation::Registered) {
    free(allocation.host);
    totalBytes -= allocation.size;
  }
  if (allocation.onDevice())
    slotOf(allocation.base)->host = nullptr;
  else
    hostAllocations.erase(u64(allocation.base));
}

void releaseAll(const Context* context) {
  for (u64 i = 0; i < std::min<u64>(slotsIssued, slotCount); i++)
    if (slots[i].host && slots[i].context == context) release(slots[i]);
  for (auto next = hostAllocations.begin(); next != hostAllocations.end();)
    if (const Allocation& allocation = next++->second; allocation.context == context)
      release(allocation);
}

u64 bytesAllocated() { return totalBytes; }

const Allocation* findAllocation(u64 address) {
  const Allocation* candidate = slotOf(address);
  if (!candidate) {
    auto next = hostAllocations.upper_bound(address);
    if (next == hostAllocations.begin()) return nullptr;
    candidate = &std::prev(next)->second;
  }
  return candidate->host && candidate->holds(address, 1) ? candidate : nullptr;
}

std::string describeAddress(u64 address) {
  const Allocation* near = slotOf(address) ? slotOf(address) : findAllocation(address);
  if (!near || !near->base) return format("%#lx is not device memory", address);
  return format("%#lx is at offset %ld of a%s allocation of %lu bytes", address,
                s64(address - near->base), near->host ? "n" : " freed", near->size);
}

}  // namespace cudasim
