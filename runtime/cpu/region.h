// Shares out the tasks of one launch.
//
// The calls lie end to end on a line measured in cost, which is cut into one share per thread. A
// thread works through its own share, so that it meets the same data in successive runs, then helps
// with the others. It claims ever smaller pieces, so that all finish together.
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "runtime/cpu/pool.h"
#include "runtime/plan.h"

typedef struct share {
  alignas(kFalseSharingBytes) _Atomic uint64_t next;
  uint64_t end;
} share;

typedef struct region {
  const fluorite_frame* frame;
  const fluorite_call* calls;
  size_t call_count;
  char* scratch;
  size_t scratch_stride;
  share* shares;
  size_t width;  // How many threads take part.
} region;

// Sets `width`, which is at most `threads`, and fills that many shares if it is more than 1.
void region_divide(region* self, size_t threads);

// Runs the whole of an undivided region.
void region_run_alone(const region* self);

// Runs one piece on behalf of `thread`. Returns false if there was none left.
bool region_run_piece(const region* self, size_t thread);

// A fluorite_task that runs pieces until there are none left.
void region_drain(void* self, size_t thread);
