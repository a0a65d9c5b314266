#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/status.h"

#define ENTRY(function) {#function, offsetof(driver, function)}

static const struct {
  const char* name;
  size_t offset;
} kEntries[] = {
    ENTRY(cuInit),
    ENTRY(cuGetErrorName),
    ENTRY(cuDeviceGet),
    ENTRY(cuDevicePrimaryCtxRetain),
    ENTRY(cuDevicePrimaryCtxRelease_v2),
    ENTRY(cuCtxPushCurrent_v2),
    ENTRY(cuCtxPopCurrent_v2),
    ENTRY(cuMemAlloc_v2),
    ENTRY(cuMemFree_v2),
    ENTRY(cuMemcpyAsync),
    ENTRY(cuStreamSynchronize),
    ENTRY(cuModuleLoadData),
    ENTRY(cuModuleUnload),
    ENTRY(cuModuleGetFunction),
    ENTRY(cuLaunchKernel),
};

// Values of CUresult.
enum {
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kInsufficientDriver = 35,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kIllegalAddress = 700,
};

static const char* remedy_for(cuda_result result) {
  switch (result) {
    case kOutOfMemory:
      return "free some device memory, or use smaller inputs";
    case kStubLibrary:
    case kInsufficientDriver:
    case kUnsupportedPtxVersion:
      return "install a current NVIDIA driver";
    case kNoDevice:
      return "run on a machine with an NVIDIA GPU, and check CUDA_VISIBLE_DEVICES";
    case kInvalidDevice:
      return "set the option 'device' to the ordinal of a visible GPU";
    case kNoBinaryForGpu:
    case kInvalidPtx:
      return "use a GPU of compute capability 7.5 or later";
    case kIllegalAddress:
      return "check each tensor's pointer and device, and restart the process";
    default:
      return "check the stream, and the tensors' pointers and devices";
  }
}

fluorite_status* driver_open(driver* self) {
  // The driver keeps threads and exit handlers of its own, so it must never be unmapped.
  self->library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!self->library) {
    return status_new(FLUORITE_DEVICE_ERROR,
                      PROBLEM("CUDA", "its driver cannot be loaded: %s",
                              "install the NVIDIA driver, or compile the model for the CPU"),
                      dlerror());
  }
  for (size_t i = 0; i < sizeof kEntries / sizeof *kEntries; ++i) {
    void* function = dlsym(self->library, kEntries[i].name);
    if (!function) {
      return status_new(FLUORITE_DEVICE_ERROR, PROBLEM("CUDA", "its driver has no %s", "%s"),
                        kEntries[i].name, remedy_for(kInsufficientDriver));
    }
    memcpy((char*)self + kEntries[i].offset, (const void*)&function, sizeof function);
  }
  return DRIVER_CALL(self, cuInit, 0);
}

void driver_close(driver* self) {
  if (self->library) dlclose(self->library);
}

fluorite_status* driver_status(const driver* self, const char* function, cuda_result result) {
  if (result == 0) return NULL;
  const char* name = NULL;
  if (self->cuGetErrorName(result, &name) != 0 || !name) name = "an unknown error";
  return status_new(result == kOutOfMemory ? FLUORITE_OUT_OF_MEMORY : FLUORITE_DEVICE_ERROR,
                    PROBLEM("CUDA", "%s failed with %s (%d)", "%s"), function, name, result,
                    remedy_for(result));
}
