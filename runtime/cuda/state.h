// CUDA's definitions of the types in device.h.
#pragma once

#include "runtime/cuda/driver.h"
#include "runtime/cuda/kernel_cache.h"
#include "runtime/device.h"

struct device {
  const fluorite_allocator* allocator;
  driver driver;
  int handle;
  void* context;  // The primary one, which the CUDA runtime and so the caller also use.
  kernel_cache kernels;
};

// Device memory for an attempt's inner arrays. It only grows, so a warmed run allocates nothing.
typedef struct spare {
  void* data;
  size_t bytes;
} spare;

enum { kMostSpares = 8 };

// Also the `user_context` of every pipeline.
struct queue {
  device* owner;
  void* stream;
  const char* image;  // The PTX of the pipeline that is being launched.
  fluorite_status* failure;
  spare spares[kMostSpares];
  size_t spares_taken;  // By the current attempt.
};
