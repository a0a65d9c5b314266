// The table behind fluorite.h.
#include <string.h>

#include "runtime/context.h"
#include "runtime/model.h"
#include "runtime/run.h"
#include "runtime/status.h"

// The caller's header may be older or newer than ours. Fields that it lacks stay zero.
static void read_options(void* ours, size_t our_bytes, const void* theirs, size_t their_bytes) {
  if (theirs) memcpy(ours, theirs, their_bytes < our_bytes ? their_bytes : our_bytes);
}

static fluorite_status* load(const fluorite_model_options* given, size_t given_bytes,
                             fluorite_model** model) {
  fluorite_model_options options = {0};
  read_options(&options, sizeof options, given, given_bytes);
  return model_load(&fluorite_generated_plan, options, model);
}

static fluorite_status* run(fluorite_context* context, const DLTensor* inputs, size_t input_count,
                            DLTensor* outputs, size_t output_count,
                            const fluorite_run_options* given, size_t given_bytes) {
  fluorite_run_options options = {0};
  read_options(&options, sizeof options, given, given_bytes);
  return context_run(context, inputs, input_count, outputs, output_count, &options);
}

static fluorite_status* allocate(const fluorite_model* model, size_t bytes, void** memory) {
  return memory ? device_allocate(model->device, bytes, memory) : status_null_argument("memory");
}

static void release(const fluorite_model* model, void* memory) {
  if (memory) device_release(model->device, memory);
}

static fluorite_status* copy(const fluorite_model* model, void* to, const void* from,
                             size_t bytes) {
  if (bytes > 0 && (!to || !from)) return status_null_argument(to ? "from" : "to");
  return device_copy(model->device, to, from, bytes);
}

const fluorite_program* fluorite_runtime_program(void) {
  static const fluorite_program program = {
      .version = FLUORITE_API_VERSION,
      .description = &fluorite_generated_plan.description,
      .model_load = load,
      .model_free = model_free,
      .context_create = context_create,
      .context_free = context_free,
      .prepare = context_prepare,
      .run = run,
      .wait = context_wait,
      .device_allocate = allocate,
      .device_free = release,
      .device_copy = copy,
  };
  return &program;
}
