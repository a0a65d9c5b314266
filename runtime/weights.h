#pragma once

#include "runtime/plan.h"

// A view of the payload of a weights file that belongs to the plan.
typedef struct weights_file {
  const char* payload;
  void* mapping;  // Null if the caller gave the contents.
  size_t mapping_bytes;
} weights_file;

// Close `file` whether or not this succeeds.
fluorite_status* weights_open(const fluorite_plan* plan, const fluorite_model_options* options,
                              weights_file* file);
// Frees the pages that reading a file has brought in. It can still be read.
void weights_page_out(const weights_file* file);
void weights_close(weights_file* file);
