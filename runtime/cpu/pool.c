#include "runtime/cpu/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/host_memory.h"
#include "runtime/status.h"

enum {
  // A waiting thread spins, then offers its core to others between looks, since the thread that it
  // waits for may need that core. An idle worker finally sleeps.
  kSpinNanoseconds = 30 * 1000,
  kAwakeNanoseconds = 500 * 1000,
  kLooksPerClockRead = 32,
};

typedef struct worker {
  pool* pool;
  size_t index;
  pthread_t thread;
} worker;

struct pool {
  // Written by the caller, watched by workers. Odd while the job below is open to them.
  alignas(kFalseSharingBytes) atomic_uint epoch;
  atomic_bool stopping;
  fluorite_task* task;
  void* closure;
  size_t width;

  // Written by workers, watched by the caller: how many may be looking at the job.
  alignas(kFalseSharingBytes) atomic_uint inside;

  alignas(kFalseSharingBytes) atomic_bool has_sleepers;
  atomic_bool wake_the_rest;

  // The generation of the process that holds the pool, or 0. So a hold that was inherited from a
  // parent's thread, which will never release it, counts as none.
  alignas(kFalseSharingBytes) atomic_uint holder;
  unsigned workers_generation;  // Of the process in which `workers` were started.
  size_t started;
  size_t capacity;
  worker workers[];
};

// Differs between a process and each of its ancestors.
static atomic_uint generation = 1;

static void advance_generation(void) { atomic_fetch_add(&generation, 1); }
static void watch_for_forks(void) { pthread_atfork(NULL, NULL, advance_generation); }

static void futex(atomic_uint* word, int operation, unsigned value) {
  syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

static int64_t now_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

typedef struct backoff {
  unsigned looks;
  int64_t since;
  int64_t waited;  // In nanoseconds.
} backoff;

static void back_off(backoff* self) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
  if (++self->looks % kLooksPerClockRead != 0) return;
  const int64_t now = now_nanoseconds();
  if (self->since == 0) self->since = now;
  self->waited = now - self->since;
  if (self->waited > kSpinNanoseconds) sched_yield();
}

static unsigned await_new_epoch(pool* self, unsigned seen) {
  for (backoff wait = {0};; back_off(&wait)) {
    const unsigned epoch = atomic_load(&self->epoch);
    if (epoch != seen) return epoch;
    if (wait.waited < kAwakeNanoseconds) continue;

    atomic_store(&self->has_sleepers, true);
    futex(&self->epoch, FUTEX_WAIT_PRIVATE, seen);
    if (atomic_exchange(&self->wake_the_rest, false)) {
      futex(&self->epoch, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
  }
}

static void* work(void* argument) {
  const worker* me = argument;
  pool* self = me->pool;
  for (unsigned epoch = 0; !atomic_load(&self->stopping);) {
    epoch = await_new_epoch(self, epoch);
    if (epoch % 2 == 0) continue;

    // Entering before checking, while the caller closes before counting, means that either we see
    // the job closed or the caller sees us.
    atomic_fetch_add(&self->inside, 1);
    if (atomic_load(&self->epoch) == epoch && me->index < self->width) {
      self->task(self->closure, me->index);
    }
    atomic_fetch_sub(&self->inside, 1);
  }
  return NULL;
}

// A thread that cannot be started only leaves more work for the others.
static void start_workers(pool* self) {
  // After a fork these describe the parent's threads, perhaps in the middle of a job.
  atomic_store(&self->epoch, 0);
  atomic_store(&self->inside, 0);

  // Workers inherit this mask, which leaves the program's signals to its own threads.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  for (self->started = 0; self->started < self->capacity; ++self->started) {
    worker* next = &self->workers[self->started];
    *next = (worker){.pool = self, .index = self->started + 1};
    if (pthread_create(&next->thread, NULL, work, next) != 0) break;
    pthread_setname_np(next->thread, "fluorite");
  }
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

// Each wake-up costs its sender microseconds, so the caller pays for one and that worker for all.
static void wake_sleepers(pool* self) {
  if (!atomic_load(&self->has_sleepers) || !atomic_exchange(&self->has_sleepers, false)) return;
  atomic_store(&self->wake_the_rest, true);
  futex(&self->epoch, FUTEX_WAKE_PRIVATE, 1);
}

fluorite_status* pool_create(const fluorite_allocator* allocator, size_t threads, pool** created) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_forks);

  void* memory = NULL;
  TRY(host_allocate_zeroed(allocator, sizeof(pool) + (threads - 1) * sizeof(worker), &memory));
  *created = memory;
  (*created)->capacity = threads - 1;
  return NULL;
}

void pool_destroy(pool* self, const fluorite_allocator* allocator) {
  if (self->workers_generation == atomic_load(&generation)) {
    atomic_store(&self->stopping, true);
    atomic_fetch_add(&self->epoch, 2);
    futex(&self->epoch, FUTEX_WAKE_PRIVATE, INT_MAX);
    for (size_t i = 0; i < self->started; ++i) pthread_join(self->workers[i].thread, NULL);
  }
  host_release(allocator, self);
}

bool pool_try_run(pool* self, size_t width, fluorite_task* task, void* closure) {
  const unsigned process = atomic_load(&generation);
  if (atomic_exchange(&self->holder, process) == process) return false;
  if (self->workers_generation != process) {
    start_workers(self);
    self->workers_generation = process;
  }

  self->task = task;
  self->closure = closure;
  self->width = width;
  atomic_fetch_add(&self->epoch, 1);
  wake_sleepers(self);

  task(closure, 0);

  atomic_fetch_add(&self->epoch, 1);
  for (backoff wait = {0}; atomic_load(&self->inside) != 0;) back_off(&wait);
  atomic_store_explicit(&self->holder, 0, memory_order_release);
  return true;
}
