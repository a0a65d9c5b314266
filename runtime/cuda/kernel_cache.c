#include "runtime/cuda/kernel_cache.h"

#include <stdatomic.h>

#include "runtime/host_memory.h"
#include "runtime/status.h"

typedef struct cached_handle {
  const char* image;
  const char* name;  // Null for the module itself.
  void* handle;
  struct cached_handle* next;
} cached_handle;

static cached_handle* _Atomic* bucket_of(kernel_cache* self, const char* image) {
  return &self->buckets[(uintptr_t)image % kKernelBuckets];
}

static void* look_up(kernel_cache* self, const char* image, const char* name) {
  for (cached_handle* entry = atomic_load(bucket_of(self, image)); entry; entry = entry->next) {
    if (entry->image == image && entry->name == name) return entry->handle;
  }
  return NULL;
}

// Finds or loads a function of `module`, or, given neither that nor a name, the module.
static fluorite_status* load(kernel_cache* self, const char* image, void* module, const char* name,
                             void** handle) {
  *handle = look_up(self, image, name);
  if (*handle) return NULL;

  void* memory = NULL;
  TRY(host_allocate(self->allocator, sizeof(cached_handle), &memory));
  fluorite_status* status =
      name ? DRIVER_CALL(self->driver, cuModuleGetFunction, handle, module, name)
           : DRIVER_CALL(self->driver, cuModuleLoadData, handle, image);
  if (status) {
    host_release(self->allocator, memory);
    return status;
  }
  cached_handle* entry = memory;
  *entry = (cached_handle){image, name, *handle, atomic_load(bucket_of(self, image))};
  atomic_store(bucket_of(self, image), entry);
  return NULL;
}

fluorite_status* kernel_cache_find(kernel_cache* self, const char* image, const char* name,
                                   void** function) {
  *function = look_up(self, image, name);
  if (*function) return NULL;

  pthread_mutex_lock(&self->inserting);
  void* module = NULL;
  fluorite_status* status = load(self, image, NULL, NULL, &module);
  if (!status) status = load(self, image, module, name, function);
  pthread_mutex_unlock(&self->inserting);
  return status;
}

void kernel_cache_clear(kernel_cache* self) {
  for (size_t i = 0; i < kKernelBuckets; ++i) {
    for (cached_handle* entry = atomic_exchange(&self->buckets[i], NULL); entry;) {
      cached_handle* next = entry->next;
      if (!entry->name) self->driver->cuModuleUnload(entry->handle);
      host_release(self->allocator, entry);
      entry = next;
    }
  }
}
