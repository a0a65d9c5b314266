#pragma once

#include "runtime/block.h"
#include "runtime/device.h"
#include "runtime/tensor_checks.h"

struct fluorite_model {
  const fluorite_program* program;  // First, where fluorite.h looks for it.
  const fluorite_plan* plan;
  fluorite_model_options options;  // With the defaults filled in.
  device* device;
  block weights;
  block derived;
};

fluorite_status* model_load(const fluorite_plan* plan, fluorite_model_options options,
                            fluorite_model** loaded);
void model_free(fluorite_model* model);

static inline DLDevice model_device(const fluorite_model* model) {
  return (DLDevice){model->plan->description.device, model->options.device};
}

// Whether a tensor on `where` has to be copied for the model's kernels.
static inline bool model_is_remote_from(const fluorite_model* model, DLDevice where) {
  return is_on_host(where) != is_on_host(model_device(model));
}
