// What Halide's CPU code calls in place of Halide's own runtime.

#include <stdint.h>

typedef int (*loop_body)(void* user_context, int index, uint8_t* closure);

// A routine is one task on one thread. A schedule marks a loop as parallel only to make its body a
// function of its own.
int halide_do_par_for(void* user_context, loop_body body, int first, int count, uint8_t* closure) {
  for (int index = first; index < first + count; ++index) body(user_context, index, closure);
  return 0;
}
