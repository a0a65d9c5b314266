#pragma once

#include "runtime/block.h"
#include "runtime/device.h"

// What a context keeps for one input or output.
typedef struct binding {
  size_t bytes;           // In the current run.
  bool placed_by_caller;  // An output that came with its own memory.
  block on_device;  // Stands in for a tensor that kernels cannot use in place, or holds an output.
  block on_host;    // Holds a CUDA model's output for a caller on the host.
} binding;

struct fluorite_context {
  const fluorite_program* program;  // First, where fluorite.h looks for it.
  const fluorite_model* model;
  queue* queue;
  void* stream;              // Of the last run.
  bool borrows_host_memory;  // The current run copies to or from the caller's host tensors.
  fluorite_frame frame;
  block arena;
  block* segments;
  block faults;
  int64_t* seen_faults;  // A copy on the host.
  uint64_t random_state;

  // The current run's tensors, with byte offsets folded into `data`.
  DLTensor* inputs;
  DLTensor* outputs;
  binding* input_bindings;
  binding* output_bindings;
  const DLTensor* given_outputs;  // As the caller passed them, for those placed in mid-run.
  const fluorite_run_options* options;

  // What the caller sees of frame.output_shapes. It is a copy, so that an output described by one
  // call and passed to the next is checked against the new shape, not against itself.
  int64_t* published_shapes;
  int64_t* published_strides;
};

fluorite_status* context_create(const fluorite_model* model, fluorite_context** created);
void context_free(fluorite_context* context);

// Sets *data to where kernels will find `tensor`: in place if they can, else in its binding.
fluorite_status* context_bind(fluorite_context* context, const DLTensor* tensor, binding* bound,
                              void** data);

fluorite_context* context_of(const fluorite_frame* frame);
