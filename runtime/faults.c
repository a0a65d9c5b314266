#include "runtime/faults.h"

#include <string.h>

#include "runtime/model.h"
#include "runtime/status.h"

static size_t fault_bytes(const fluorite_context* context) {
  return context->model->plan->fault_count * sizeof(int64_t);
}

fluorite_status* faults_create(fluorite_context* context) {
  const size_t bytes = fault_bytes(context);
  if (bytes == 0) return NULL;
  TRY(block_reserve(&context->faults, context->model, bytes));
  context->frame.faults = (int64_t*)context->faults.data;
  return device_copy(context->model->device, context->frame.faults, context->seen_faults, bytes);
}

fluorite_status* faults_take(fluorite_context* context) {
  const size_t bytes = fault_bytes(context);
  if (bytes == 0) return NULL;
  queue_copy(context->queue, context->seen_faults, context->frame.faults, bytes);
  if (!queue_wait(context->queue)) return NULL;  // The queue has the failure.

  const fluorite_plan* plan = context->model->plan;
  for (size_t k = 0; k < plan->fault_count; ++k) {
    const long long index = context->seen_faults[k];
    if (index == 0) continue;
    memset(context->seen_faults, 0, bytes);
    queue_copy(context->queue, context->frame.faults, context->seen_faults, bytes);
    queue_wait(context->queue);
    return fluorite_refuse(plan->fault_formats[k], index);
  }
  return NULL;
}
