// Allocation, copies, fills and pointer queries.
#include "driver.h"

namespace cudasim {
namespace {

// The values of CUmemorytype.
enum Side : u32 { Host = 1, Device = 2, Either = 4 };

u8* hostView(u64 address, u64 bytes, Side side) {
  if (side == Device || address >= deviceWindow) {
    const Allocation* allocation = findAllocation(address);
    if (!allocation || !allocation->holds(address, bytes))
      fail(InvalidValue,
           format("%lu bytes are out of bounds: %s", bytes, describeAddress(address).c_str()));
    if (side == Host)
      fail(InvalidValue, format("%#lx is device memory, but host memory is expected", address));
    return allocation->at(address);
  }
  return &required(reinterpret_cast<u8*>(address));
}

// Addresses are checked on submission, and again each time a graph repeats the work.
void copy(u64 to, Side toSide, u64 from, Side fromSide, u64 bytes, Stream* stream) {
  if (!bytes) return void(isCapturing(stream));
  currentContext();
  hostView(to, bytes, toSide), hostView(from, bytes, fromSide);
  submit(stream,
         [=] { memmove(hostView(to, bytes, toSide), hostView(from, bytes, fromSide), bytes); });
}

template <class T>
void fill(u64 to, T value, u64 count, Stream* stream) {
  if (!count) return void(isCapturing(stream));
  currentContext();
  if (to % sizeof(T) || count > h100::memoryBytes)
    fail(InvalidValue, "misaligned address or impossible count");
  hostView(to, count * sizeof(T), Device);
  submit(stream, [=] {
    std::fill_n(reinterpret_cast<T*>(hostView(to, count * sizeof(T), Device)), count, value);
  });
}

// CUDA_MEMCPY3D
struct Copy3D {
  struct End {
    size_t x, y, z, level;
    Side side;
    u64 host, device;
    void *array, *reserved;
    size_t pitch, height;

    u64 row(size_t dy, size_t dz) const {
      return (side == Host ? host : device) + ((z + dz) * height + y + dy) * pitch + x;
    }
  } from, to;
  size_t width, height, depth;
};

void copy3D(Copy3D c, Stream* stream) {
  for (Side side : {c.from.side, c.to.side})
    if (side != Host && side != Device && side != Either)
      fail(NotSupported, "arrays are not supported");
  submit(stream, [c] {
    for (size_t z = 0; c.width && z < c.depth; z++)
      for (size_t y = 0; y < c.height; y++)
        memmove(hostView(c.to.row(y, z), c.width, c.to.side),
                hostView(c.from.row(y, z), c.width, c.from.side), c.width);
  });
}

template <class Pointer>
void allocateInto(Pointer* out, u64 bytes, Allocation::Kind kind) {
  Context& context = currentContext();
  forbidUnsafeDuringCapture();
  required(out);
  if (!bytes && kind != Allocation::Pinned) fail(InvalidValue, "cannot allocate 0 bytes");
  *out = bytes ? Pointer(allocate(bytes, kind, &context).base) : Pointer();
}

const Allocation& startingAt(u64 address, std::initializer_list<Allocation::Kind> kinds,
                             Status otherwise = InvalidValue) {
  const Allocation* allocation = findAllocation(address);
  if (!allocation || allocation->base != address ||
      !std::count(kinds.begin(), kinds.end(), allocation->kind))
    fail(otherwise, "not the start of a live allocation of this kind: " + describeAddress(address));
  return *allocation;
}

void freeNow(u64 address, std::initializer_list<Allocation::Kind> kinds,
             Status otherwise = InvalidValue) {
  currentContext();
  forbidUnsafeDuringCapture();
  if (address) release(startingAt(address, kinds, otherwise));
}

// Memory allocated during a capture keeps its address for the graph's life. If the capture also
// frees it, it goes with the last graph that uses it.
struct GraphMemory {
  u64 address;
  bool freedByGraph = false;

  static std::map<u64, std::weak_ptr<GraphMemory>>& all() {
    static auto* instance = new std::map<u64, std::weak_ptr<GraphMemory>>;
    return *instance;
  }
  explicit GraphMemory(u64 address) : address(address) {}
  ~GraphMemory() {
    all().erase(address);
    if (const Allocation* allocation = findAllocation(address); allocation && freedByGraph)
      release(*allocation);
  }
  void spoil() const {
    if (const Allocation* allocation = findAllocation(address))
      poison(allocation->host, allocation->size);
  }
};

// False, and zero, if the address is not known to the driver.
bool pointerAttribute(void* out, int attribute, u64 address) {
  const Allocation *found = findAllocation(address), a = found ? *found : Allocation{};
  auto give = [&](auto value) {
    *static_cast<decltype(value)*>(out) = found ? value : decltype(value)();
  };
  required(static_cast<char*>(out));
  switch (attribute) {
    case 1:
      give(a.context);
      break;
    case 2:
      give(a.onDevice() || a.kind == Allocation::Managed ? Device : Host);
      break;
    case 3:
      give(address);
      break;  // device pointer
    case 4:
      give(a.onDevice() ? 0 : address);
      break;  // host pointer
    case 7:
    case 11:
      give(a.base);
      break;  // buffer id, range start
    case 8:
      give(u32(a.kind == Allocation::Managed));
      break;
    case 9:
      give(0);
      break;  // device ordinal
    case 12:
      give(a.size);
      break;
    case 13:
      give(1);
      break;  // mapped
    default:
      fail(InvalidValue, format("unsupported pointer attribute %d", attribute));
  }
  return found && !(attribute == 4 && a.onDevice());
}

}  // namespace

API cuMemAlloc_v2(u64* address, size_t bytes) {
  GUARDED({ allocateInto(address, bytes, Allocation::Device); });
}
API cuMemAllocManaged(u64* address, size_t bytes, u32) {
  GUARDED({ allocateInto(address, bytes, Allocation::Managed); });
}
API cuMemAllocHost_v2(void** address, size_t bytes) {
  GUARDED({ allocateInto(address, bytes, Allocation::Pinned); });
}
API cuMemHostAlloc(void** address, size_t bytes, u32) {
  GUARDED({ allocateInto(address, bytes, Allocation::Pinned); });
}
API cuMemFree_v2(u64 address) {
  GUARDED({ freeNow(address, {Allocation::Device, Allocation::Managed}); });
}
API cuMemFreeHost(void* address) {
  GUARDED({ freeNow(u64(address), {Allocation::Pinned}); });
}
API cuMemHostUnregister(void* address) {
  GUARDED({ freeNow(u64(address), {Allocation::Registered}, HostMemoryNotRegistered); });
}

API cuMemHostRegister_v2(void* address, size_t bytes, u32) {
  GUARDED({
    Context& context = currentContext();
    forbidUnsafeDuringCapture();
    if (!bytes) fail(InvalidValue, "cannot register 0 bytes");
    registerHostMemory(hostView(u64(address), bytes, Host), bytes, &context);
  });
}

API cuMemHostGetDevicePointer_v2(u64* device, void* host, u32) {
  GUARDED({
    currentContext();
    if (!findAllocation(u64(host)) || u64(host) >= deviceWindow)
      fail(InvalidValue, "not pinned host memory");
    required(device) = u64(host);
  });
}

API cuMemAllocAsync(u64* address, size_t bytes, Stream* stream) {
  GUARDED({
    bool captured = isCapturing(stream);
    u64& out = required(address);
    out = bytes ? allocate(bytes, Allocation::Device, &currentContext()).base : 0;
    if (!captured || !out) return;
    auto memory = std::make_shared<GraphMemory>(out);
    GraphMemory::all()[out] = memory;
    submit(stream, [memory] { memory->spoil(); });
  });
}

API cuMemFreeAsync(u64 address, Stream* stream) {
  GUARDED({
    bool captured = isCapturing(stream);
    if (!address) return;
    const Allocation& allocation = startingAt(address, {Allocation::Device});
    if (!captured) return release(allocation);
    if (!GraphMemory::all().contains(address))
      fail(InvalidValue, "a capture can only free memory that a capture allocated");
    auto memory = GraphMemory::all()[address].lock();
    memory->freedByGraph = true;
    submit(stream, [memory] { memory->spoil(); });
  });
}

API cuMemGetInfo_v2(size_t* available, size_t* total) {
  GUARDED({
    currentContext();
    if (available) *available = h100::memoryBytes - bytesAllocated();
    if (total) *total = h100::memoryBytes;
  });
}

API cuMemGetAddressRange_v2(u64* base, size_t* size, u64 address) {
  GUARDED({
    currentContext();
    const Allocation* allocation = findAllocation(address);
    if (!allocation) fail(NotFound);
    if (base) *base = allocation->base;
    if (size) *size = allocation->size;
  });
}

API cuPointerGetAttribute(void* out, int attribute, u64 address) {
  GUARDED({
    if (!pointerAttribute(out, attribute, address)) fail(InvalidValue);
  });
}

API cuPointerGetAttributes(u32 count, int* attributes, void** out, u64 address) {
  GUARDED({
    for (u32 i = 0; i < count; i++)
      pointerAttribute((&required(out))[i], (&required(attributes))[i], address);
  });
}

API cuMemcpy(u64 to, u64 from, size_t bytes) {
  GUARDED({ copy(to, Either, from, Either, bytes, nullptr); });
}
API cuMemcpyHtoD_v2(u64 to, const void* from, size_t bytes) {
  GUARDED({ copy(to, Device, u64(from), Host, bytes, nullptr); });
}
API cuMemcpyDtoH_v2(void* to, u64 from, size_t bytes) {
  GUARDED({ copy(u64(to), Host, from, Device, bytes, nullptr); });
}
API cuMemcpyDtoD_v2(u64 to, u64 from, size_t bytes) {
  GUARDED({ copy(to, Device, from, Device, bytes, nullptr); });
}
API cuMemcpyPeer(u64 to, Context*, u64 from, Context*, size_t bytes) {
  GUARDED({ copy(to, Device, from, Device, bytes, nullptr); });
}
API cuMemcpy3D_v2(const Copy3D* c) {
  GUARDED({ copy3D(required(c), nullptr); });
}
API cuMemcpyAsync(u64 to, u64 from, size_t bytes, Stream* s) {
  GUARDED({ copy(to, Either, from, Either, bytes, s); });
}
API cuMemcpyHtoDAsync_v2(u64 to, const void* from, size_t bytes, Stream* s) {
  GUARDED({ copy(to, Device, u64(from), Host, bytes, s); });
}
API cuMemcpyDtoHAsync_v2(void* to, u64 from, size_t bytes, Stream* s) {
  GUARDED({ copy(u64(to), Host, from, Device, bytes, s); });
}
API cuMemcpyDtoDAsync_v2(u64 to, u64 from, size_t bytes, Stream* s) {
  GUARDED({ copy(to, Device, from, Device, bytes, s); });
}
API cuMemcpyPeerAsync(u64 to, Context*, u64 from, Context*, size_t bytes, Stream* s) {
  GUARDED({ copy(to, Device, from, Device, bytes, s); });
}
API cuMemcpy3DAsync_v2(const Copy3D* c, Stream* s) {
  GUARDED({ copy3D(required(c), s); });
}

API cuMemsetD8_v2(u64 to, u8 value, size_t count) {
  GUARDED({ fill(to, value, count, nullptr); });
}
API cuMemsetD16_v2(u64 to, u16 value, size_t count) {
  GUARDED({ fill(to, value, count, nullptr); });
}
API cuMemsetD32_v2(u64 to, u32 value, size_t count) {
  GUARDED({ fill(to, value, count, nullptr); });
}
API cuMemsetD8Async(u64 to, u8 value, size_t count, Stream* s) {
  GUARDED({ fill(to, value, count, s); });
}
API cuMemsetD16Async(u64 to, u16 value, size_t count, Stream* s) {
  GUARDED({ fill(to, value, count, s); });
}
API cuMemsetD32Async(u64 to, u32 value, size_t count, Stream* s) {
  GUARDED({ fill(to, value, count, s); });
}

}  // namespace cudasim
