// Worker threads that help one caller at a time. They start on first use, and again after a fork.
#pragma once

#include "runtime/fluorite.h"

// What keeps two atomics from slowing each other: x86 fetches cache lines in pairs.
enum { kFalseSharingBytes = 128 };

typedef struct pool pool;

// `threads` includes the caller.
fluorite_status* pool_create(const fluorite_allocator* allocator, size_t threads, pool** created);
void pool_destroy(pool* self, const fluorite_allocator* allocator);

// Calls task(closure, 0), and lets workers 1 to `width` - 1 call it with their own index for as
// long as that call lasts. A worker that comes late is not waited for, so the task must be able to
// do all of the work from any index.
//
// Returns false, having done nothing, if another thread is using the pool.
bool pool_try_run(pool* self, size_t width, fluorite_task* task, void* closure);
