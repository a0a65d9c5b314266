#pragma once

#include "runtime/device.h"

// The `user_context` of an autoscheduled pipeline. An ordinary routine has none.
typedef struct attempt {
  const fluorite_allocator* allocator;
  queue* queue;  // Null inside a parallel loop, whose own loops run in order.
} attempt;
