// What a pipeline compiled with `no_runtime` calls in place of Halide's CUDA runtime. Compiled with
// `no_asserts`, it ignores their results, so failures are kept in the queue.
#include "runtime/cuda/state.h"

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
