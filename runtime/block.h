#pragma once

#include "runtime/device.h"

// Grow-only memory. All zeros is an empty block on the model's device.
typedef struct block {
  char* data;
  size_t capacity;
  bool on_host;
} block;

// Makes `data` non-null, with room for `bytes`. Growing discards the contents.
fluorite_status* block_reserve(block* self, const fluorite_model* model, size_t bytes);
// The same on the device, but keeps the contents, which work on `work` may still be writing.
fluorite_status* block_extend(block* self, const fluorite_model* model, queue* work, size_t bytes);
void block_release(block* self, const fluorite_model* model);
