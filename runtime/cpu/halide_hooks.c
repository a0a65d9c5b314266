// What Halide's CPU code calls in place of Halide's own runtime.
#include "runtime/cpu/halide_hooks.h"

#include <stdatomic.h>

#include "runtime/host_memory.h"

typedef int (*loop_body)(void* user_context, int index, uint8_t* closure);

typedef struct parallel_loop {
  fluorite_frame frame;  // First, since its address is all that a task is given.
  attempt inside;
  loop_body body;
  int first;
  uint8_t* closure;
  atomic_int result;
} parallel_loop;

static void run_iterations(const fluorite_frame* frame, void* worker, int32_t begin, int32_t end) {
  (void)worker;
  parallel_loop* loop = (parallel_loop*)frame;
  for (int32_t task = begin; task < end; ++task) {
    const int result = loop->body(&loop->inside, loop->first + task, loop->closure);
    if (result != 0) atomic_store_explicit(&loop->result, result, memory_order_relaxed);
  }
}

// An ordinary routine is one task on one thread. Its schedule marks a loop as parallel only to make
// the body a function of its own.
int halide_do_par_for(void* user_context, loop_body body, int first, int count, uint8_t* closure) {
  const attempt* outside = user_context;
  if (!outside || !outside->queue) {
    int result = 0;
    for (int task = 0; task < count && result == 0; ++task)
      result = body(user_context, first + task, closure);
    return result;
  }
  parallel_loop loop = {.inside = {.allocator = outside->allocator},
                        .body = body,
                        .first = first,
                        .closure = closure};
  // The autoscheduler has decided that the loop is worth sharing.
  const fluorite_call call = {.routine = run_iterations, .tasks = count, .cost = INT32_MAX};
  queue_launch(outside->queue, &loop.frame, &call, 1);
  return loop.result;
}

void* halide_malloc(const attempt* self, size_t bytes) {
  void* memory = NULL;
  fluorite_status_free(host_allocate(self->allocator, bytes, &memory));
  return memory;
}

void halide_free(const attempt* self, void* memory) { host_release(self->allocator, memory); }
