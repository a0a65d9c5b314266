// Initialization, the device, contexts, error names and symbol lookup.
#include <dlfcn.h>

#include <cstdio>

#include "driver.h"

namespace cudasim {
namespace {

// The thread's stack of contexts. Trivially destructible, as clients make calls during exit.
thread_local Context* stack[256];
thread_local size_t depth;

constexpr struct {
  int code;
  const char *name, *text;
} errors[] = {
#define E(code, name, text) {code, "CUDA_ERROR_" #name, text}
    {0, "CUDA_SUCCESS", "no error"},
    E(1, INVALID_VALUE, "invalid argument"),
    E(2, OUT_OF_MEMORY, "out of memory"),
    E(3, NOT_INITIALIZED, "the driver is not initialized"),
    E(4, DEINITIALIZED, "the driver is shutting down"),
    E(100, NO_DEVICE, "no CUDA device"),
    E(101, INVALID_DEVICE, "invalid device ordinal"),
    E(200, INVALID_IMAGE, "invalid kernel image"),
    E(201, INVALID_CONTEXT, "invalid device context"),
    E(209, NO_BINARY_FOR_GPU, "no kernel image suits the device"),
    E(215, UNSUPPORTED_LIMIT, "unsupported limit"),
    E(218, INVALID_PTX, "the PTX could not be compiled"),
    E(222, UNSUPPORTED_PTX_VERSION, "unsupported PTX version"),
    E(300, INVALID_SOURCE, "invalid kernel source"),
    E(301, FILE_NOT_FOUND, "file not found"),
    E(400, INVALID_HANDLE, "invalid resource handle"),
    E(401, ILLEGAL_STATE, "not possible in the present state"),
    E(500, NOT_FOUND, "named symbol not found"),
    E(600, NOT_READY, "device not ready"),
    E(700, ILLEGAL_ADDRESS, "illegal memory access"),
    E(701, LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    E(702, LAUNCH_TIMEOUT, "the launch timed out"),
    E(708, PRIMARY_CONTEXT_ACTIVE, "the primary context is already active"),
    E(709, CONTEXT_IS_DESTROYED, "context is destroyed"),
    E(710, ASSERT, "device-side assertion failed"),
    E(712, HOST_MEMORY_ALREADY_REGISTERED, "host memory is already registered"),
    E(713, HOST_MEMORY_NOT_REGISTERED, "host memory is not registered"),
    E(715, ILLEGAL_INSTRUCTION, "illegal instruction"),
    E(716, MISALIGNED_ADDRESS, "misaligned address"),
    E(719, LAUNCH_FAILED, "launch failure"),
    E(800, NOT_PERMITTED, "operation not permitted"),
    E(801, NOT_SUPPORTED, "operation not supported"),
    E(900, STREAM_CAPTURE_UNSUPPORTED, "not permitted while a stream is capturing"),
    E(901, STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture"),
    E(902, STREAM_CAPTURE_MERGE, "would merge two captures"),
    E(903, STREAM_CAPTURE_UNMATCHED, "the capture did not begin in this stream"),
    E(904, STREAM_CAPTURE_UNJOINED, "the capture has unjoined work"),
    E(905, STREAM_CAPTURE_ISOLATION, "dependency on work outside the capture"),
    E(906, STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    E(907, CAPTURED_EVENT, "the event was last recorded in a capture"),
    E(908, STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    E(999, UNKNOWN, "unknown error"),
#undef E
};

Status describeError(int code, const char** out, bool name) {
  if (!out) return InvalidValue;
  *out = nullptr;
  for (const auto& error : errors)
    if (error.code == code) *out = name ? error.name : error.text;
  return *out ? Success : InvalidValue;
}

int deviceAttribute(int attribute) {
  switch (attribute) {
    case 1:
    case 2:
    case 3:
      return 1024;  // threads per block, block x and y
    case 4:
      return 64;  // block z
    case 5:
    case 11:
      return INT32_MAX;  // grid x, pitch
    case 6:
    case 7:
      return 65535;  // grid y and z
    case 8:
      return h100::sharedDefaultLimit;
    case 9:
      return 65536;  // constant memory
    case 10:
      return 32;  // warp size
    case 12:
    case 82:
      return h100::registersPerSm;
    case 13:
      return h100::clockHz / 1000;
    case 14:
      return 512;  // texture alignment
    case 16:
      return h100::sms;
    case 36:
      return 2619000;  // memory clock in kHz
    case 37:
      return 5120;  // memory bus width
    case 38:
      return 50 << 20;  // L2 size
    case 39:
      return h100::warpsPerSm * 32;
    case 40:
      return 3;  // copy engines
    case 75:
      return 9;  // compute capability, major
    case 81:
      return h100::sharedPerSm;
    case 87:
      return 2;  // fp32 to fp64 throughput
    case 97:
      return h100::sharedOptInLimit;
    case 106:
      return h100::blocksPerSm;
    case 111:
      return h100::sharedReservedPerBlock;
    // Overlap, mapped, unified, managed and registered memory, ECC, priorities, L1 caching, pools.
    case 15:
    case 19:
    case 31:
    case 32:
    case 41:
    case 78:
    case 79:
    case 80:
    case 83:
    case 89:
    case 91:
    case 99:
    case 115:
      return 1;
    default:
      return attribute > 0 && attribute < 148 ? 0
                                              : (fail(InvalidValue, "unknown device attribute"), 0);
  }
}

void checkDevice(int device) {
  if (device != 0) fail(InvalidDevice);
}

void push(Context* context) {
  if (depth == std::size(stack)) fail(OutOfMemory, "too many contexts pushed and not popped");
  stack[depth++] = &driver().contexts.get(context, InvalidContext);
}

// Frees all that the context owns. The object itself stays, for threads that still have it current.
void deactivate(Context& context) {
  Driver& d = driver();
  d.executables.removeAll(&context);
  d.graphs.removeAll(&context);
  d.events.removeAll(&context);
  d.streams.removeAll(&context);
  d.kernels.removeAll(&context);
  d.modules.removeAll(&context);
  releaseAll(&context);
  context = {.active = false, .flags = context.flags};
}

Context& primaryContext(int device) {
  checkDevice(device);
  Driver& d = driver();
  return *(d.primary ? d.primary : d.primary = d.contexts.add({.active = false}));
}

}  // namespace

// Never destroyed: clients free their resources from exit handlers.
Driver& driver() {
  static Driver* instance = new Driver;
  return *instance;
}

void printError(const char* name, const Error& error) {
  const char* statusName;
  describeError(error.status, &statusName, true);
  if (!error.message.empty())
    fprintf(stderr, "cudasim: %s: %s: %s\n", name, statusName, error.message.c_str());
}

Status guarded(const char* name, const std::function<void()>& body) {
  std::lock_guard hold(driver().lock);
  Error error;
  try {
    if (!driver().initialized) fail(NotInitialized);
    body();
    return Success;
  } catch (const Error& thrown) {
    error = thrown;
  } catch (const std::bad_alloc&) {
    error = {OutOfMemory, "out of host memory"};
  } catch (const std::exception& thrown) {
    error = {UnknownError, thrown.what()};
  }
  printError(name, error);
  return error.status;
}

Context& currentContext() {
  if (!depth) fail(InvalidContext, "this thread has no current context");
  Context& context = *stack[depth - 1];
  if (!context.active) fail(ContextIsDestroyed, "this thread's context has been destroyed");
  if (context.fault) fail(context.fault);
  return context;
}

API cuInit(u32 flags) {
  if (flags) return InvalidValue;
  std::lock_guard hold(driver().lock);
  driver().initialized = true;
  return Success;
}

API cuDriverGetVersion(int* version) {
  return version ? (*version = 13000, Success) : InvalidValue;
}
API cuGetErrorName(int code, const char** name) { return describeError(code, name, true); }
API cuGetErrorString(int code, const char** text) { return describeError(code, text, false); }

// Silent on failure: Halide calls cuProfilerStop at exit with no context and ignores the result.
API cuProfilerStart() { return depth ? Success : InvalidContext; }
API cuProfilerStop() { return depth ? Success : InvalidContext; }

API cuGetExportTable(const void**, const void*) {
  printError(
      __func__,
      {NotSupported, "only the driver API is simulated; libcudart, cuBLAS and cuDNN cannot run"});
  return NotSupported;
}

API cuGetProcAddress_v2(const char* name, void** address, int version, u64, int* outcome) {
  if (!name || !address) return InvalidValue;
  Dl_info self;
  dladdr(&errors, &self);
  void* library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  auto find = [&](const std::string& symbol) {
    return symbol.starts_with("cu") ? dlsym(library, symbol.c_str()) : nullptr;
  };
  // Most names mean their _v2; these changed again, or later.
  std::string symbol = name;
  if (symbol == "cuCtxCreate")
    symbol += version >= 12050 ? "_v4" : version >= 11040 ? "_v3" : "_v2";
  else if (symbol == "cuGraphInstantiate")
    symbol += version >= 12000 ? "WithFlags" : "_v2";
  else if (symbol == "cuGetProcAddress")
    symbol += version >= 12000 ? "_v2" : "";
  else if (symbol == "cuCtxGetDevice" || symbol == "cuCtxSynchronize")
    symbol += version >= 13000 ? "_v2" : "";
  else if (find(symbol + "_v2"))
    symbol += "_v2";
  *address = find(symbol);
  dlclose(library);
  if (outcome) *outcome = *address ? 0 : 1;
  return Success;
}

API cuGetProcAddress(const char* name, void** address, int version, u64 flags) {
  Status status = cuGetProcAddress_v2(name, address, version, flags, nullptr);
  return status == Success && !*address ? NotFound : status;
}

// The device

API cuDeviceGetCount(int* count) {
  GUARDED({ required(count) = 1; });
}
API cuDeviceGet(int* device, int ordinal) {
  GUARDED({ checkDevice(ordinal), required(device) = 0; });
}
API cuDeviceTotalMem_v2(size_t* bytes, int device) {
  GUARDED({ checkDevice(device), required(bytes) = h100::memoryBytes; });
}
API cuDeviceGetAttribute(int* value, int attribute, int device) {
  GUARDED({ checkDevice(device), required(value) = deviceAttribute(attribute); });
}
API cuDeviceComputeCapability(int* major, int* minor, int device) {
  GUARDED({ checkDevice(device), required(major) = 9, required(minor) = 0; });
}
API cuDeviceGetUuid_v2(char* uuid, int device) {
  GUARDED({ checkDevice(device), memcpy(&required(uuid), "cudasim-device-0", 16); });
}
ALIAS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

API cuDeviceGetName(char* name, int length, int device) {
  GUARDED({
    checkDevice(device);
    if (length <= 0) fail(InvalidValue);
    snprintf(&required(name), length, "NVIDIA H100 (cudasim)");
  });
}

// Contexts

API cuDevicePrimaryCtxRetain(Context** context, int device) {
  GUARDED({
    Context*& out = required(context);
    out = &primaryContext(device);
    out->active = true;
    driver().primaryUsers++;
  });
}

API cuDevicePrimaryCtxRelease_v2(int device) {
  GUARDED({
    Context& context = primaryContext(device);
    if (!driver().primaryUsers) fail(InvalidContext, "the primary context is not retained");
    if (--driver().primaryUsers == 0) deactivate(context);
  });
}

API cuDevicePrimaryCtxReset_v2(int device) {
  GUARDED({ deactivate(primaryContext(device)); });
}
API cuDevicePrimaryCtxSetFlags_v2(int device, u32 flags) {
  GUARDED({ primaryContext(device).flags = flags; });
}

API cuDevicePrimaryCtxGetState(int device, u32* flags, int* active) {
  GUARDED({
    required(flags) = primaryContext(device).flags,
    required(active) = primaryContext(device).active;
  });
}

API cuCtxCreate_v2(Context** context, u32 flags, int device) {
  GUARDED({
    checkDevice(device);
    Context*& out = required(context);
    push(out = driver().contexts.add({.flags = flags}));
  });
}

API cuCtxCreate_v3(Context** context, void*, int, u32 flags, int device) {
  return cuCtxCreate_v2(context, flags, device);
}
API cuCtxCreate_v4(Context** context, void*, u32 flags, int device) {
  return cuCtxCreate_v2(context, flags, device);
}

API cuCtxDestroy_v2(Context* context) {
  GUARDED({
    if (!driver().contexts.get(context, InvalidContext).active || context == driver().primary)
      fail(InvalidContext, "the context is primary or already destroyed");
    deactivate(*context);
    if (depth && stack[depth - 1] == context) depth--;
  });
}

API cuCtxPushCurrent_v2(Context* context) {
  GUARDED({ push(context); });
}
API cuCtxGetCurrent(Context** context) {
  GUARDED({ required(context) = depth ? stack[depth - 1] : nullptr; });
}

API cuCtxPopCurrent_v2(Context** context) {
  GUARDED({
    if (!depth) fail(InvalidContext, "this thread has no current context");
    depth--;
    if (context) *context = stack[depth];
  });
}

API cuCtxSetCurrent(Context* context) {
  GUARDED({
    if (context) driver().contexts.get(context, InvalidContext);
    if (depth) depth--;
    if (context) push(context);
  });
}

API cuCtxGetDevice(int* device) {
  GUARDED({
    if (!depth) fail(InvalidContext);
    required(device) = 0;
  });
}

API cuCtxGetDevice_v2(int* device, Context* context) {
  if (!context) return cuCtxGetDevice(device);
  GUARDED({ driver().contexts.get(context, InvalidContext), required(device) = 0; });
}

API cuCtxGetApiVersion(Context* context, u32* version) {
  GUARDED({
    driver().contexts.get(context ? context : &currentContext(), InvalidContext);
    required(version) = 3020;
  });
}

API cuCtxGetFlags(u32* flags) {
  GUARDED({ required(flags) = currentContext().flags; });
}
API cuCtxSetCacheConfig(int) {
  GUARDED({ currentContext(); });
}
API cuCtxSynchronize() {
  GUARDED({ currentContext(), forbidContextSyncDuringCapture(); });
}

API cuCtxSynchronize_v2(Context* context) {
  if (!context) return cuCtxSynchronize();
  if (Status status = cuCtxPushCurrent_v2(context)) return status;
  Status status = cuCtxSynchronize();
  cuCtxPopCurrent_v2(nullptr);
  return status;
}

API cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  GUARDED({
    currentContext();
    if (least) *least = 0;
    if (greatest) *greatest = -5;
  });
}

ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);
ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);
ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);
ALIAS(cuCtxDestroy, cuCtxDestroy_v2);
ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);
ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

}  // namespace cudasim
