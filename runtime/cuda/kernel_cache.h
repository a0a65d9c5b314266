// The modules and functions that one loaded model has given to the driver.
//
// Halide offers a static slot per pipeline for this, but that would tie a library to one device,
// and outlive the model.
#pragma once

#include <pthread.h>

#include "runtime/cuda/driver.h"

enum { kKernelBuckets = 251 };

typedef struct kernel_cache {
  const driver* driver;
  const fluorite_allocator* allocator;
  pthread_mutex_t inserting;  // Lookups take no lock: an entry is complete before it is linked in.
  struct cached_handle* _Atomic buckets[kKernelBuckets];
} kernel_cache;

// The model's CUDA context must be current for both of these.

// `image` and `name` are constants of the library, and are compared by address.
fluorite_status* kernel_cache_find(kernel_cache* self, const char* image, const char* name,
                                   void** function);
void kernel_cache_clear(kernel_cache* self);
