#include "runtime/cpu/region.h"

enum {
  // In nanoseconds. Bringing in a thread takes most of a microsecond, and moves data between cores.
  kLeastCostPerThread = 2000,
  kLeastCostPerPiece = 1000,
  // A piece is this fraction of what is left of a share. Costs are only estimates, so half would
  // risk one piece outlasting all the rest.
  kPiecesPerRemainder = 3,
};

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

// A call's length on the line. The cap keeps its product with a task count within 64 bits.
static uint64_t length_of(const fluorite_call* call) {
  if (call->tasks <= 0) return 0;
  return call->cost < 1 ? 1 : least(call->cost, UINT32_MAX);
}

// How many of the call's tasks have their middle before `offset`.
static int32_t tasks_before(const fluorite_call* call, uint64_t offset) {
  const uint64_t length = length_of(call);
  if (offset == 0) return 0;
  if (offset >= length) return (int32_t)call->tasks;
  return (int32_t)((offset * call->tasks + length / 2) / length);
}

static void run_span(const region* self, size_t thread, uint64_t begin, uint64_t end) {
  void* scratch = self->scratch + thread * self->scratch_stride;
  uint64_t start = 0;
  for (size_t i = 0; i < self->call_count && start < end; ++i) {
    const fluorite_call* call = &self->calls[i];
    const int32_t first = tasks_before(call, begin > start ? begin - start : 0);
    const int32_t last = tasks_before(call, end - start);
    if (first < last) call->routine(self->frame, scratch, first, last);
    start += length_of(call);
  }
}

static bool run_piece_of(const region* self, share* from, size_t thread) {
  uint64_t begin = atomic_load_explicit(&from->next, memory_order_relaxed);
  if (begin >= from->end) return false;
  const uint64_t size = kLeastCostPerPiece + (from->end - begin) / kPiecesPerRemainder;
  begin = atomic_fetch_add_explicit(&from->next, size, memory_order_relaxed);
  if (begin >= from->end) return false;
  run_span(self, thread, begin, least(begin + size, from->end));
  return true;
}

void region_divide(region* self, size_t threads) {
  uint64_t length = 0, tasks = 0;
  for (size_t i = 0; i < self->call_count; ++i) {
    length += length_of(&self->calls[i]);
    tasks += self->calls[i].tasks;
  }
  self->width = least(least(threads, tasks), length / kLeastCostPerThread);
  if (self->width <= 1) return;

  uint64_t begin = 0;
  for (size_t i = 0; i < self->width; ++i) {
    atomic_store_explicit(&self->shares[i].next, begin, memory_order_relaxed);
    self->shares[i].end = begin = length * (i + 1) / self->width;
  }
}

void region_run_alone(const region* self) { run_span(self, 0, 0, UINT64_MAX); }

bool region_run_piece(const region* self, size_t thread) {
  for (size_t i = 0; i < self->width; ++i) {
    if (run_piece_of(self, &self->shares[(thread + i) % self->width], thread)) return true;
  }
  return false;
}

void region_drain(void* self, size_t thread) {
  while (region_run_piece(self, thread)) continue;
}
