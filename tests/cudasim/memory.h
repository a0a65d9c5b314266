// The device address space. Callers hold the driver lock; running kernels only look things up.
#pragma once

#include "common.h"

namespace cudasim {

struct Context;

// Device addresses lie above anything the host can map, so dereferencing one faults.
constexpr u64 deviceWindow = 1ull << 55;
// Where generic addresses see the other state spaces.
constexpr u64 sharedWindow = 1ull << 54, localWindow = 1ull << 53, paramWindow = 1ull << 52;
constexpr bool inWindow(u64 address, u64 window) {
  return address - window + (1ull << 36) < 1ull << 37;
}

struct Allocation {
  enum Kind : u8 { Device, ModuleVariable, Pinned, Registered, Managed };
  u64 base, size;
  u8* host;  // null once freed
  Context* context;
  Kind kind;

  bool holds(u64 address, u64 bytes) const {
    return bytes <= size && address - base <= size - bytes;
  }
  u8* at(u64 address) const { return host + (address - base); }
  bool onDevice() const { return kind == Device || kind == ModuleVariable; }
};

Allocation& allocate(u64 bytes, Allocation::Kind kind, Context* context);  // poisoned
void registerHostMemory(void* memory, u64 bytes, Context* context);
void release(const Allocation& allocation);
void releaseAll(const Context* context);
u64 bytesAllocated();

const Allocation* findAllocation(u64 address);  // the live one holding the address, or null
std::string describeAddress(u64 address);       // why an access there is out of bounds

}  // namespace cudasim
