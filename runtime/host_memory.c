#include "runtime/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/plan.h"
#include "runtime/status.h"

enum { kHugePageBytes = 2 << 20 };

static void* allocate_from_libc(void* user, size_t bytes, size_t alignment) {
  (void)user;
  // Kernels stride across whole tensors, which small pages turn into TLB misses.
  const bool huge = bytes >= kHugePageBytes;
  void* memory = NULL;
  if (posix_memalign(&memory, huge ? kHugePageBytes : alignment, bytes) != 0) return NULL;
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static void release_to_libc(void* user, void* memory) {
  (void)user;
  free(memory);
}

const fluorite_allocator default_allocator = {.allocate = allocate_from_libc,
                                              .release = release_to_libc};

size_t aligned_size(size_t bytes) {
  return (bytes + FLUORITE_ALIGNMENT - 1) / FLUORITE_ALIGNMENT * FLUORITE_ALIGNMENT;
}

fluorite_status* host_allocate(const fluorite_allocator* allocator, size_t bytes, void** memory) {
  const size_t padded = aligned_size(bytes ? bytes : 1);
  *memory =
      padded < bytes ? NULL : allocator->allocate(allocator->user, padded, FLUORITE_ALIGNMENT);
  if (*memory) return NULL;
  return status_new(FLUORITE_OUT_OF_MEMORY,
                    PROBLEM("host memory", "%zu bytes could not be allocated",
                            "free some memory, or use smaller inputs"),
                    bytes);
}

fluorite_status* host_allocate_zeroed(const fluorite_allocator* allocator, size_t bytes,
                                      void** memory) {
  TRY(host_allocate(allocator, bytes, memory));
  memset(*memory, 0, bytes);
  return NULL;
}

void host_release(const fluorite_allocator* allocator, void* memory) {
  if (memory) allocator->release(allocator->user, memory);
}
