#include "runtime/run.h"

#include "runtime/context.h"
#include "runtime/faults.h"
#include "runtime/inputs.h"
#include "runtime/model.h"
#include "runtime/outputs.h"
#include "runtime/status.h"

// Works out the shapes that follow from the inputs', and reserves the arena.
static fluorite_status* resolve(fluorite_context* context, const DLTensor* inputs,
                                size_t input_count, const DLTensor* outputs, size_t output_count) {
  const fluorite_plan* plan = context->model->plan;
  TRY(inputs_accept(context, inputs, input_count));
  TRY(check_count("outputs", outputs, output_count, plan->description.output_count));
  TRY(plan->resolve(&context->frame));
  outputs_resolve(context);
  TRY(block_reserve(&context->arena, context->model, context->frame.arena_bytes));
  context->frame.arena = context->arena.data;
  // Kernels take the address of an empty tensor, which nothing has written.
  for (size_t i = 0; i < plan->segment_count; ++i)
    TRY(fluorite_reserve(&context->frame, i, 0, false));
  return NULL;
}

static fluorite_status* execute(fluorite_context* context, const DLTensor* outputs,
                                const fluorite_run_options* options) {
  context->given_outputs = outputs;
  context->options = options;
  TRY(outputs_accept(context));
  TRY(inputs_bind(context));
  TRY(outputs_bind(context));
  TRY(context->model->plan->run(&context->frame));
  outputs_deliver(context);
  return NULL;
}

// Kernels mix the key, so it need only differ between runs.
static int64_t next_random_key(fluorite_context* context, const uint64_t* seed) {
  if (seed) context->random_state = *seed;
  return (int64_t)(context->random_state += 0xD1B54A32D192ED03U);
}

// The device's failure comes first, since it explains any that followed from it.
static fluorite_status* finish(fluorite_context* context, fluorite_status* status,
                               DLTensor* outputs) {
  TRY(status_first(queue_end(context->queue), status));
  outputs_publish(context, outputs);
  return NULL;
}

fluorite_status* context_prepare(fluorite_context* context, const DLTensor* inputs,
                                 size_t input_count, DLTensor* outputs, size_t output_count) {
  TRY(queue_begin(context->queue, NULL));
  return finish(context, resolve(context, inputs, input_count, outputs, output_count), outputs);
}

fluorite_status* context_run(fluorite_context* context, const DLTensor* inputs, size_t input_count,
                             DLTensor* outputs, size_t output_count,
                             const fluorite_run_options* options) {
  TRY(queue_begin(context->queue, options->stream));
  context->stream = options->stream;
  context->borrows_host_memory = false;
  context->frame.random_key = next_random_key(context, options->seed);

  fluorite_status* status = resolve(context, inputs, input_count, outputs, output_count);
  if (!status) status = execute(context, outputs, options);
  if (context->borrows_host_memory) queue_wait(context->queue);
  // A bad index comes first, since it explains whatever followed from it.
  if (status || context->borrows_host_memory || is_on_host(model_device(context->model))) {
    status = status_first(faults_take(context), status);
  }
  return finish(context, status, outputs);
}

fluorite_status* context_wait(fluorite_context* context) {
  TRY(queue_begin(context->queue, context->stream));
  queue_wait(context->queue);
  fluorite_status* fault = faults_take(context);
  return status_first(queue_end(context->queue), fault);
}
