#include "runtime/cuda/state.h"
#include "runtime/host_memory.h"
#include "runtime/status.h"

// Halide assumes it of any buffer that it reads or writes four floats at a time.
const size_t device_tensor_alignment = 16;

// Pushing and popping leaves the calling thread's own context as it was.
static fluorite_status* enter(const device* self) {
  return DRIVER_CALL(&self->driver, cuCtxPushCurrent_v2, self->context);
}

static void leave(const device* self) {
  void* popped = NULL;
  self->driver.cuCtxPopCurrent_v2(&popped);
}

fluorite_status* device_open(const fluorite_model_options* options, device** opened) {
  void* memory = NULL;
  TRY(host_allocate(&options->allocator, sizeof(device), &memory));
  device* self = *opened = memory;
  *self = (device){.allocator = &options->allocator,
                   .kernels = {.driver = &self->driver,
                               .allocator = &options->allocator,
                               .inserting = PTHREAD_MUTEX_INITIALIZER}};

  TRY(driver_open(&self->driver));
  TRY(DRIVER_CALL(&self->driver, cuDeviceGet, &self->handle, options->device));
  return DRIVER_CALL(&self->driver, cuDevicePrimaryCtxRetain, &self->context, self->handle);
}

void device_close(device* self) {
  if (self->context) {
    const bool entered = self->driver.cuCtxPushCurrent_v2(self->context) == 0;
    kernel_cache_clear(&self->kernels);
    if (entered) leave(self);
    self->driver.cuDevicePrimaryCtxRelease_v2(self->handle);
  }
  driver_close(&self->driver);
  host_release(self->allocator, self);
}

fluorite_status* device_allocate(device* self, size_t bytes, void** memory) {
  TRY(enter(self));
  // Whole aligned units, as on the host; and CUDA refuses to allocate nothing.
  const size_t padded = aligned_size(bytes ? bytes : 1);
  fluorite_status* status =
      DRIVER_CALL(&self->driver, cuMemAlloc_v2, memory, padded < bytes ? bytes : padded);
  leave(self);
  return status;
}

void device_release(device* self, void* memory) {
  if (self->driver.cuCtxPushCurrent_v2(self->context) != 0) return;
  self->driver.cuMemFree_v2(memory);  // Waits for queued work, which may still use it.
  leave(self);
}

fluorite_status* device_copy(device* self, void* to, const void* from, size_t bytes) {
  queue transfer = {.owner = self};
  TRY(queue_begin(&transfer, NULL));
  queue_copy(&transfer, to, from, bytes);
  queue_wait(&transfer);
  return queue_end(&transfer);
}

fluorite_status* queue_create(device* owner, size_t scratch_bytes, queue** created) {
  (void)scratch_bytes;  // A block's scratch is shared memory, which each launch asks for.
  void* memory = NULL;
  TRY(host_allocate(owner->allocator, sizeof(queue), &memory));
  *created = memory;
  **created = (queue){.owner = owner};
  return NULL;
}

void queue_destroy(queue* self) {
  for (size_t i = 0; i < kMostSpares; ++i) {
    if (self->spares[i].data) device_release(self->owner, self->spares[i].data);
  }
  host_release(self->owner->allocator, self);
}

fluorite_status* queue_begin(queue* self, void* stream) {
  self->stream = stream;
  return enter(self->owner);
}

void queue_copy(queue* self, void* to, const void* from, size_t bytes) {
  if (self->failure || bytes == 0) return;
  self->failure = DRIVER_CALL(&self->owner->driver, cuMemcpyAsync, to, from, bytes, self->stream);
}

void queue_launch(queue* self, const fluorite_frame* frame, const fluorite_call* calls,
                  size_t count) {
  for (size_t i = 0; i < count && !self->failure; ++i) {
    if (calls[i].tasks > 0) calls[i].routine(frame, self, 0, (int32_t)calls[i].tasks);
  }
}

bool queue_attempt(queue* self, const fluorite_frame* frame, fluorite_pipeline* pipeline) {
  if (self->failure) return false;
  self->spares_taken = 0;
  const bool succeeded = pipeline(frame, self) == 0 && !self->failure;
  // A grid may be too large at this shape. What is wrong with the device itself will come again.
  fluorite_status_free(self->failure);
  self->failure = NULL;
  return succeeded;
}

// Even after a failure, since earlier copies may still be using the caller's memory.
bool queue_wait(queue* self) {
  self->failure = status_first(
      self->failure, DRIVER_CALL(&self->owner->driver, cuStreamSynchronize, self->stream));
  return !self->failure;
}

fluorite_status* queue_end(queue* self) {
  leave(self->owner);
  fluorite_status* failure = self->failure;
  self->failure = NULL;
  return failure;
}
