// Basic types, status codes and settings shared by every part.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace cudasim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;

// The driver's CUresult values.
enum Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidPtx = 218,
  FileNotFound = 301,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  LaunchTimeout = 702,
  ContextIsDestroyed = 709,
  AssertFailed = 710,
  HostMemoryAlreadyRegistered = 712,
  HostMemoryNotRegistered = 713,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotSupported = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  CaptureWrongThread = 908,
  UnknownError = 999,
};

// Thrown anywhere, caught at the API boundary. An empty message is not printed.
struct Error {
  Status status;
  std::string message;
};

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);
[[noreturn]] inline void fail(Status status, std::string message = {}) {
  throw Error{status, std::move(message)};
}

struct Dim3 {
  u32 x = 1, y = 1, z = 1;
  u64 count() const { return u64(x) * y * z; }
  Dim3 unflatten(u64 i) const { return {u32(i % x), u32(i / x % y), u32(i / x / y)}; }
  std::string text() const { return format("(%u,%u,%u)", x, y, z); }
  bool operator==(const Dim3&) const = default;
};

constexpr u64 divideUp(u64 a, u64 b) { return (a + b - 1) / b; }
constexpr u64 roundUp(u64 a, u64 b) { return divideUp(a, b) * b; }

// A NaN whether read as f16, bf16, f32 or f64, and a wild index as an integer.
constexpr u32 poisonWord = 0x7fff7fff;
void poison(void* memory, size_t bytes);

// The CUDASIM_* environment variables, read afresh at every launch.
struct Settings {
  std::string profile;  // empty: off; "1": stderr; otherwise a file
  u64 sample;
  u64 threads;
  u64 timeoutSeconds;
  bool checkRaces;
  static Settings read();
};

// The simulated device, an H100 SXM.
namespace h100 {
constexpr u32 sms = 132;
constexpr u32 registersPerSm = 65536;
constexpr u32 warpsPerSm = 64;
constexpr u32 blocksPerSm = 32;
constexpr u32 sharedPerSm = 228 << 10;
constexpr u32 sharedReservedPerBlock = 1 << 10;
constexpr u32 sharedDefaultLimit = 48 << 10;
constexpr u32 sharedOptInLimit = sharedPerSm - sharedReservedPerBlock;
constexpr u64 memoryBytes = 80ull << 30;
constexpr double clockHz = 1.98e9;
constexpr double dramBytesPerSecond = 3.35e12;
}  // namespace h100

}  // namespace cudasim
