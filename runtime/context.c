#include "runtime/context.h"

#include <stdatomic.h>

#include "runtime/faults.h"
#include "runtime/host_memory.h"
#include "runtime/model.h"
#include "runtime/status.h"

// Cuts arrays from one allocation. With no `base`, it only adds up their sizes.
typedef struct carver {
  char* base;
  size_t used;
} carver;

static void* carve(carver* from, size_t count, size_t size) {
  void* array = from->base ? from->base + from->used : NULL;
  from->used += count * size;
  return array;
}

// Every array has the alignment of the context, so none needs padding.
static void carve_arrays(fluorite_context* context, const fluorite_plan* plan, carver* from) {
  const size_t inputs = plan->description.input_count, outputs = plan->description.output_count;
  size_t extents = 0;
  for (size_t i = 0; i < outputs; ++i) extents += plan->description.outputs[i].rank;

  context->inputs = carve(from, inputs, sizeof(DLTensor));
  context->outputs = carve(from, outputs, sizeof(DLTensor));
  context->input_bindings = carve(from, inputs, sizeof(binding));
  context->output_bindings = carve(from, outputs, sizeof(binding));
  context->segments = carve(from, plan->segment_count, sizeof(block));
  context->frame.segments = (char**)carve(from, plan->segment_count, sizeof(char*));
  context->published_shapes = carve(from, extents, sizeof(int64_t));
  context->published_strides = carve(from, extents, sizeof(int64_t));
  context->seen_faults = carve(from, plan->fault_count, sizeof(int64_t));
  context->frame.inputs = context->inputs;
  context->frame.input_data = (void**)carve(from, inputs, sizeof(void*));
  context->frame.output_data = (void**)carve(from, outputs, sizeof(void*));
  context->frame.dims = carve(from, plan->dim_count, sizeof(int64_t));
  context->frame.output_shapes = carve(from, extents, sizeof(int64_t));
}

// An output's type and rank, and where its extents are kept, are the same in every run.
static void describe_outputs(fluorite_context* context, const fluorite_description* description) {
  int64_t* shape = context->frame.output_shapes;
  for (size_t i = 0; i < description->output_count; ++i) {
    const fluorite_tensor_info* info = &description->outputs[i];
    context->outputs[i] = (DLTensor){.ndim = info->rank, .dtype = info->type, .shape = shape};
    context->output_bindings[i].on_host.on_host = true;
    shape += info->rank;
  }
}

fluorite_status* context_create(const fluorite_model* model, fluorite_context** created) {
  if (!created) return status_null_argument("context");

  fluorite_context sizing;
  carver total = {.used = sizeof sizing};
  carve_arrays(&sizing, model->plan, &total);
  void* memory = NULL;
  TRY(host_allocate_zeroed(&model->options.allocator, total.used, &memory));

  fluorite_context* context = memory;
  context->program = model->program;
  context->model = model;
  context->frame.weights = model->weights.data;
  context->frame.derived = model->derived.data;
  context->frame.threads = model->options.threads;
  static atomic_uint_fast64_t contexts_made;
  context->random_state = ~atomic_fetch_add(&contexts_made, 1);  // Unlike any usual seed.
  carve_arrays(context, model->plan, &(carver){.base = memory, .used = sizeof *context});
  describe_outputs(context, &model->plan->description);

  fluorite_status* status =
      queue_create(model->device, model->plan->scratch_bytes, &context->queue);
  if (!status) status = faults_create(context);
  if (status) {
    context_free(context);
    return status;
  }
  *created = context;
  return NULL;
}

static void release_bindings(binding* bindings, size_t count, const fluorite_model* model) {
  for (size_t i = 0; i < count; ++i) {
    block_release(&bindings[i].on_device, model);
    block_release(&bindings[i].on_host, model);
  }
}

void context_free(fluorite_context* context) {
  const fluorite_model* model = context->model;
  release_bindings(context->input_bindings, model->plan->description.input_count, model);
  release_bindings(context->output_bindings, model->plan->description.output_count, model);
  block_release(&context->arena, model);
  block_release(&context->faults, model);
  for (size_t i = 0; i < model->plan->segment_count; ++i)
    block_release(&context->segments[i], model);
  if (context->queue) queue_destroy(context->queue);
  host_release(&model->options.allocator, context);
}

fluorite_status* context_bind(fluorite_context* context, const DLTensor* tensor, binding* bound,
                              void** data) {
  const bool is_remote = model_is_remote_from(context->model, tensor->device);
  const bool is_aligned = ((uintptr_t)tensor->data & (device_tensor_alignment - 1)) == 0;
  if (bound->bytes == 0) {
    *data = context->arena.data;  // Any valid address will do, and the caller's may be null.
  } else if (is_aligned && !is_remote) {
    *data = tensor->data;
  } else {
    TRY(block_reserve(&bound->on_device, context->model, bound->bytes));
    *data = bound->on_device.data;
    context->borrows_host_memory |= is_remote;
  }
  return NULL;
}

fluorite_context* context_of(const fluorite_frame* frame) {
  return (fluorite_context*)((const char*)frame - offsetof(fluorite_context, frame));
}

fluorite_status* fluorite_reserve(fluorite_frame* frame, size_t segment, size_t bytes, bool keep) {
  fluorite_context* context = context_of(frame);
  block* home = &context->segments[segment];
  fluorite_status* status = keep ? block_extend(home, context->model, context->queue, bytes)
                                 : block_reserve(home, context->model, bytes);
  frame->segments[segment] = home->data;
  return status;
}

void fluorite_launch(const fluorite_frame* frame, const fluorite_call* calls, size_t count) {
  queue_launch(context_of(frame)->queue, frame, calls, count);
}

void fluorite_report(const fluorite_frame* frame, const char* kernel) {
  const fluorite_context* context = context_of(frame);
  const fluorite_run_options* options = context->options;
  if (options->after_kernel && queue_wait(context->queue))
    options->after_kernel(options->user, kernel);
}

bool fluorite_attempt(const fluorite_frame* frame, fluorite_pipeline* pipeline) {
  return queue_attempt(context_of(frame)->queue, frame, pipeline);
}
