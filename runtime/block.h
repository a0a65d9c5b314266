#pragma once

#include "runtime/fluorite.h"

// Grow-only memory. All zeros is an empty block on the model's device.
typedef struct block {
  char* data;
  size_t capacity;
  bool on_host;
} block;

// Makes `data` non-null, with room for `bytes`. Growing discards the contents.
fluorite_status* block_reserve(block* self, const fluorite_model* model, size_t bytes);
void block_release(block* self, const fluorite_model* model);
