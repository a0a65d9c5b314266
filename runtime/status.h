#pragma once

#include "runtime/fluorite.h"

// The form of every message, as a format string.
#define PROBLEM(subject, cause, remedy) subject "\n  cause:  " cause "\n  remedy: " remedy

// Passes a failure up to the caller.
#define TRY(call)                      \
  do {                                 \
    fluorite_status* failure = (call); \
    if (failure) return failure;       \
  } while (0)

// Never null: if the message cannot be allocated, the status says that instead.
fluorite_status* status_new(fluorite_code code, const char* format, ...)
    __attribute__((cold, returns_nonnull, format(printf, 2, 3)));

fluorite_status* status_null_argument(const char* name) __attribute__((cold, returns_nonnull));

// The first of two outcomes that is a failure. Frees the other.
fluorite_status* status_first(fluorite_status* first, fluorite_status* second);
