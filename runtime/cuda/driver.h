// The part of CUDA's driver API that we use, found at run time so that building needs no toolkit.
#pragma once

#include "runtime/fluorite.h"

// Handles and device addresses are all pointer-sized.
typedef int cuda_result;

typedef struct driver {
  void* library;
  cuda_result (*cuInit)(unsigned flags);
  cuda_result (*cuGetErrorName)(cuda_result result, const char** name);
  cuda_result (*cuDeviceGet)(int* device, int ordinal);
  cuda_result (*cuDevicePrimaryCtxRetain)(void** context, int device);
  cuda_result (*cuDevicePrimaryCtxRelease_v2)(int device);
  cuda_result (*cuCtxPushCurrent_v2)(void* context);
  cuda_result (*cuCtxPopCurrent_v2)(void** context);
  cuda_result (*cuMemAlloc_v2)(void** memory, size_t bytes);
  cuda_result (*cuMemFree_v2)(void* memory);
  cuda_result (*cuMemcpyAsync)(void* to, const void* from, size_t bytes, void* stream);
  cuda_result (*cuStreamSynchronize)(void* stream);
  cuda_result (*cuModuleLoadData)(void** module, const void* image);
  cuda_result (*cuModuleUnload)(void* module);
  cuda_result (*cuModuleGetFunction)(void** function, void* module, const char* name);
  cuda_result (*cuLaunchKernel)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                unsigned block_x, unsigned block_y, unsigned block_z,
                                unsigned shared_bytes, void* stream, void** arguments,
                                void** extra);
} driver;

// Close `self` whether or not this succeeds.
fluorite_status* driver_open(driver* self);
void driver_close(driver* self);

// Null if `result` is success.
fluorite_status* driver_status(const driver* self, const char* function, cuda_result result);

// Calls a function of the driver, and gives its outcome as a status.
#define DRIVER_CALL(self, function, ...) \
  driver_status(self, #function, (self)->function(__VA_ARGS__))
