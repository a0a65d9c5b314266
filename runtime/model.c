#include "runtime/model.h"

#include <sched.h>
#include <unistd.h>

#include "runtime/context.h"
#include "runtime/host_memory.h"
#include "runtime/status.h"
#include "runtime/weights.h"

enum { kMaxThreads = 1024 };

static int32_t available_cpus(void) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
  const long online = sysconf(_SC_NPROCESSORS_ONLN);  // More than a cpu_set_t holds.
  return online < 1 ? 1 : online > kMaxThreads ? kMaxThreads : (int32_t)online;
}

static fluorite_status* complete_options(fluorite_model_options* options) {
  if (options->threads < 0 || options->threads > kMaxThreads) {
    return fluorite_refuse(
        PROBLEM("option 'threads'", "it is %d", "give 1 to %d, or 0 for one per CPU"),
        options->threads, kMaxThreads);
  }
  if (!options->allocator.allocate != !options->allocator.release) {
    return fluorite_refuse(PROBLEM("option 'allocator'", "it has only one of its two functions",
                                   "set both 'allocate' and 'release', or neither"));
  }
  if (options->threads == 0) options->threads = available_cpus();
  if (!options->allocator.allocate) options->allocator = default_allocator;
  return NULL;
}

static fluorite_status* upload_weights(fluorite_model* model, const char* payload, size_t bytes) {
  block_release(&model->weights, model);
  TRY(block_reserve(&model->weights, model, bytes));
  return device_copy(model->device, model->weights.data, payload, bytes);
}

// Otherwise the weights would be resident twice by the end of loading.
static void let_go(void* file, const char* kernel) {
  (void)kernel;
  weights_page_out(file);
}

static fluorite_status* derive_weights(fluorite_model* model, const char* weights,
                                       weights_file* file) {
  TRY(block_reserve(&model->derived, model, model->plan->derived_bytes));
  if (!model->plan->initialize) return NULL;

  fluorite_context* context = NULL;
  TRY(context_create(model, &context));
  context->frame.weights = (char*)weights;
  const fluorite_run_options options = {.after_kernel = weights == file->payload ? let_go : NULL,
                                        .user = file};
  context->options = &options;
  fluorite_status* status = queue_begin(context->queue, NULL);
  if (!status) {
    model->plan->initialize(&context->frame);
    queue_wait(context->queue);
    status = queue_end(context->queue);
  }
  context_free(context);
  return status;
}

static fluorite_status* set_up(fluorite_model* model, weights_file* file) {
  const fluorite_plan* plan = model->plan;
  TRY(weights_open(plan, &model->options, file));
  TRY(device_open(&model->options, &model->device));
  // What only `initialize` reads need not be copied, if kernels can read it where it is.
  if (is_on_host(model_device(model)) && (uintptr_t)file->payload % sizeof(double) == 0) {
    TRY(derive_weights(model, file->payload, file));
  } else {
    TRY(upload_weights(model, file->payload, plan->weights_bytes));
    TRY(derive_weights(model, model->weights.data, file));
    // An allocator cannot shrink a block, so that part goes by uploading the rest again.
    if (plan->resident_bytes == plan->weights_bytes) return NULL;
  }
  return upload_weights(model, file->payload, plan->resident_bytes);
}

fluorite_status* model_load(const fluorite_plan* plan, fluorite_model_options options,
                            fluorite_model** loaded) {
  if (!loaded) return status_null_argument("model");
  TRY(complete_options(&options));

  void* memory = NULL;
  TRY(host_allocate(&options.allocator, sizeof(fluorite_model), &memory));
  fluorite_model* model = memory;
  *model =
      (fluorite_model){.program = fluorite_runtime_program(), .plan = plan, .options = options};

  weights_file file;
  fluorite_status* status = set_up(model, &file);
  weights_close(&file);
  if (status) {
    model_free(model);
    return status;
  }
  *loaded = model;
  return NULL;
}

void model_free(fluorite_model* model) {
  block_release(&model->weights, model);
  block_release(&model->derived, model);
  if (model->device) device_close(model->device);
  host_release(&model->options.allocator, model);
}
