#pragma once

#include "runtime/fluorite.h"

// The allocator of a caller who names none.
extern const fluorite_allocator default_allocator;

// Rounds up to a multiple of FLUORITE_ALIGNMENT.
size_t aligned_size(size_t bytes);

// Aligned to FLUORITE_ALIGNMENT, and never null on success, even for no bytes.
fluorite_status* host_allocate(const fluorite_allocator* allocator, size_t bytes, void** memory);
fluorite_status* host_allocate_zeroed(const fluorite_allocator* allocator, size_t bytes,
                                      void** memory);

// Accepts null. `allocator` may itself be inside `memory`.
void host_release(const fluorite_allocator* allocator, void* memory);
