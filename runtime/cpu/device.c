#include "runtime/device.h"

#include <string.h>

#include "runtime/cpu/halide_hooks.h"
#include "runtime/cpu/pool.h"
#include "runtime/cpu/region.h"
#include "runtime/host_memory.h"
#include "runtime/status.h"

const size_t device_tensor_alignment = 1;

struct device {
  const fluorite_model_options* options;
  pool* pool;
};

struct queue {
  device* owner;
  char* scratch;
  size_t scratch_stride;
  share shares[];  // One per thread.
};

fluorite_status* device_open(const fluorite_model_options* options, device** opened) {
  void* memory = NULL;
  TRY(host_allocate(&options->allocator, sizeof(device), &memory));
  device* self = *opened = memory;
  *self = (device){.options = options};
  return pool_create(&options->allocator, options->threads, &self->pool);
}

void device_close(device* self) {
  if (self->pool) pool_destroy(self->pool, &self->options->allocator);
  device_release(self, self);
}

fluorite_status* device_allocate(device* self, size_t bytes, void** memory) {
  return host_allocate(&self->options->allocator, bytes, memory);
}

void device_release(device* self, void* memory) { host_release(&self->options->allocator, memory); }

fluorite_status* device_copy(device* self, void* to, const void* from, size_t bytes) {
  (void)self;
  if (bytes > 0) memcpy(to, from, bytes);
  return NULL;
}

fluorite_status* queue_create(device* owner, size_t scratch_bytes, queue** created) {
  const size_t threads = owner->options->threads;
  const size_t header_bytes = aligned_size(sizeof(queue) + threads * sizeof(share));
  // A core's prefetcher runs on past its scratch in long strides, and would take lines from the
  // next thread's. The gap is never touched, so it costs only addresses.
  enum { kStrideInSizes = 4 };
  const size_t scratch_stride = kStrideInSizes * aligned_size(scratch_bytes);
  void* memory = NULL;
  TRY(device_allocate(owner, header_bytes + threads * scratch_stride, &memory));
  *created = memory;
  **created = (queue){
      .owner = owner, .scratch = (char*)memory + header_bytes, .scratch_stride = scratch_stride};
  return NULL;
}

void queue_destroy(queue* self) { device_release(self->owner, self); }

// Work on the CPU is finished when it is queued, and cannot fail.

fluorite_status* queue_begin(queue* self, void* stream) {
  (void)self, (void)stream;
  return NULL;
}

void queue_copy(queue* self, void* to, const void* from, size_t bytes) {
  device_copy(self->owner, to, from, bytes);
}

void queue_launch(queue* self, const fluorite_frame* frame, const fluorite_call* calls,
                  size_t count) {
  const fluorite_model_options* options = self->owner->options;
  region work = {.frame = frame,
                 .calls = calls,
                 .call_count = count,
                 .scratch = self->scratch,
                 .scratch_stride = self->scratch_stride,
                 .shares = self->shares};
  region_divide(&work, options->threads);

  if (work.width <= 1) {
    region_run_alone(&work);
  } else if (options->executor.parallel_for) {
    options->executor.parallel_for(options->executor.user, work.width, region_drain, &work);
  } else {
    // While another context has the workers, make progress alone, and keep asking for them.
    while (!pool_try_run(self->owner->pool, work.width, region_drain, &work)) {
      if (!region_run_piece(&work, 0)) break;
    }
  }
}

bool queue_attempt(queue* self, const fluorite_frame* frame, fluorite_pipeline* pipeline) {
  attempt state = {.allocator = &self->owner->options->allocator, .queue = self};
  return pipeline(frame, &state) == 0;
}

bool queue_wait(queue* self) {
  (void)self;
  return true;
}

fluorite_status* queue_end(queue* self) {
  (void)self;
  return NULL;
}
