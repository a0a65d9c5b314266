// What a pipeline compiled with `no_runtime` calls in place of Halide's CUDA runtime. Compiled with
// `no_asserts`, it ignores their results, so failures are kept in the queue.
#include "runtime/cuda/state.h"
#include "runtime/host_code.h"

int halide_cuda_initialize_kernels(void* user_context, void** slot, const char* image, int bytes) {
  (void)slot, (void)bytes;
  ((queue*)user_context)->image = image;
  return 0;
}

int halide_cuda_run(void* user_context, void* slot, const char* name, int blocks_x, int blocks_y,
                    int blocks_z, int threads_x, int threads_y, int threads_z, int shared_bytes,
                    const size_t argument_sizes[], void* arguments[], const int8_t is_buffer[]) {
  (void)slot, (void)argument_sizes, (void)is_buffer;
  queue* self = user_context;
  const bool is_empty = blocks_x <= 0 || blocks_y <= 0 || blocks_z <= 0;
  if (self->failure || is_empty) return 0;

  void* function = NULL;
  self->failure = kernel_cache_find(&self->owner->kernels, self->image, name, &function);
  if (self->failure) return 0;
  // A halide_buffer_t begins with its device address, so `arguments` is already what CUDA wants.
  self->failure =
      DRIVER_CALL(&self->owner->driver, cuLaunchKernel, function, blocks_x, blocks_y, blocks_z,
                  threads_x, threads_y, threads_z, shared_bytes, self->stream, arguments, NULL);
  return 0;
}

void halide_cuda_finalize_kernels(void* user_context, void* slot) {
  (void)user_context, (void)slot;
}

// The rest serves the inner arrays of attempts, which never leave the device.

const void* halide_cuda_device_interface(void) { return NULL; }

int halide_device_malloc(queue* self, routine_buffer* array, const void* interface) {
  (void)interface;
  if (array->device) return 0;
  if (self->failure || self->spares_taken == kMostSpares) return -1;
  int64_t last = 0;
  for (int32_t k = 0; k < array->rank; ++k) {
    const int32_t* axis = array->min_extent_stride_flags + (ptrdiff_t)4 * k;
    last += (axis[1] - (int64_t)1) * axis[2];
  }
  if (last < 0 || last >= INT32_MAX) return -1;

  const size_t element_bits = array->type >> 8 & 0xff,
               bytes = (last + 1) * ((element_bits + 7) / 8);
  spare* home = &self->spares[self->spares_taken++];
  if (home->bytes < bytes) {
    if (home->data) device_release(self->owner, home->data);
    *home = (spare){0};
    self->failure = device_allocate(self->owner, bytes, &home->data);
    if (self->failure) return -1;
    home->bytes = bytes;
  }
  array->device = home->data;
  return 0;
}

int halide_copy_to_device(queue* self, routine_buffer* array, const void* interface) {
  return halide_device_malloc(self, array, interface);
}

int halide_device_free(queue* self, routine_buffer* array) {
  (void)self, (void)array;
  return 0;
}

void halide_device_free_as_destructor(queue* self, void* array) { (void)self, (void)array; }

// Halide asks for an inner array's host side too, with no bytes.
void* halide_malloc(queue* self, size_t bytes) {
  (void)self, (void)bytes;
  return NULL;
}

void halide_free(queue* self, void* memory) { (void)self, (void)memory; }
