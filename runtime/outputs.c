#include "runtime/outputs.h"

#include "runtime/model.h"
#include "runtime/status.h"
#include "runtime/tensor_checks.h"

static const fluorite_description* description_of(const fluorite_context* context) {
  return &context->model->plan->description;
}

static tensor_role role_of(const fluorite_context* context, size_t output) {
  return (tensor_role){"output", &description_of(context)->outputs[output]};
}

// An output that the last run left in the context may be passed back as it is.
static bool has_callers_memory(const DLTensor* output, const binding* bound) {
  return output->data && output->data != bound->on_device.data &&
         output->data != bound->on_host.data;
}

static DLDevice default_device(const fluorite_context* context) {
  for (size_t i = 0; i < description_of(context)->input_count; ++i) {
    if (!is_on_host(context->inputs[i].device)) return context->inputs[i].device;
  }
  return (DLDevice){kDLCPU, 0};
}

// Whether data decides its shape, and has yet to.
static bool is_pending(const DLTensor* output) {
  for (int32_t axis = 0; axis < output->ndim; ++axis) {
    if (output->shape[axis] < 0) return true;
  }
  return false;
}

void outputs_resolve(fluorite_context* context) {
  const DLDevice where = default_device(context);
  for (size_t i = 0; i < description_of(context)->output_count; ++i) {
    context->outputs[i].data = NULL;
    context->outputs[i].device = where;

    context->output_bindings[i].placed_by_caller = false;
  }
}

// Kernels assume that they never write what they read.
static fluorite_status* check_overlap(const fluorite_context* context, size_t output,
                                      const void* data, size_t bytes) {
  if (bytes == 0) return NULL;
  const uintptr_t begin = (uintptr_t)data, end = begin + bytes;
  for (size_t i = 0; i < description_of(context)->input_count; ++i) {
    const uintptr_t input = (uintptr_t)context->inputs[i].data;
    const size_t input_bytes = context->input_bindings[i].bytes;
    if (input_bytes == 0 || input >= end || input + input_bytes <= begin) continue;
    return fluorite_refuse(PROBLEM("input '%s'", "it overlaps the memory of output '%s'",
                                   "copy the input, or give the output other memory"),
                           description_of(context)->inputs[i].name,
                           role_of(context, output).info->name);
  }
  return NULL;
}

static fluorite_status* adopt(fluorite_context* context, size_t i, void* data) {
  const size_t bytes = context->output_bindings[i].bytes;
  TRY(check_data(data, bytes, role_of(context, i)));
  TRY(check_overlap(context, i, data, bytes));
  context->outputs[i].data = data;
  return NULL;
}

static fluorite_status* accept_output(fluorite_context* context, size_t i) {
  const DLTensor* output = &context->given_outputs[i];
  binding* bound = &context->output_bindings[i];
  bound->bytes = fluorite_tensor_bytes(&context->outputs[i]);
  if (!has_callers_memory(output, bound)) return NULL;

  TRY(check_layout(output, role_of(context, i), model_device(context->model)));
  TRY(check_extents(output, role_of(context, i), context->outputs[i].shape));
  TRY(adopt(context, i, (char*)output->data + output->byte_offset));
  context->outputs[i].device = output->device;
  bound->placed_by_caller = true;
  return NULL;
}

fluorite_status* outputs_accept(fluorite_context* context) {
  for (size_t i = 0; i < description_of(context)->output_count; ++i) {
    if (!is_pending(&context->outputs[i])) TRY(accept_output(context, i));
  }
  return NULL;
}

static fluorite_status* place_by_callback(fluorite_context* context, size_t i) {
  const fluorite_run_options* options = context->options;
  const size_t bytes = context->output_bindings[i].bytes;
  void* data = options->allocate_output(options->user, i, &context->outputs[i]);
  if (data || bytes == 0) return adopt(context, i, data);
  return status_new(FLUORITE_OUT_OF_MEMORY,
                    PROBLEM("output '%s'", "its %zu bytes could not be allocated",
                            "free some memory, or use smaller inputs"),
                    role_of(context, i).info->name, bytes);
}

static fluorite_status* place_in_context(fluorite_context* context, size_t i) {
  binding* bound = &context->output_bindings[i];
  const bool is_remote = model_is_remote_from(context->model, context->outputs[i].device);
  block* home = is_remote ? &bound->on_host : &bound->on_device;
  // Before growing it, which would free an input that is the last run's output.
  TRY(check_overlap(context, i, home->data, home->capacity));
  TRY(block_reserve(home, context->model, bound->bytes));
  context->outputs[i].data = home->data;
  return NULL;
}

static fluorite_status* bind_output(fluorite_context* context, size_t i) {
  binding* bound = &context->output_bindings[i];
  if (!bound->placed_by_caller) {
    TRY(context->options->allocate_output ? place_by_callback(context, i)
                                          : place_in_context(context, i));
  }
  return context_bind(context, &context->outputs[i], bound, &context->frame.output_data[i]);
}

fluorite_status* outputs_bind(fluorite_context* context) {
  for (size_t i = 0; i < description_of(context)->output_count; ++i) {
    if (!is_pending(&context->outputs[i])) TRY(bind_output(context, i));
  }
  return NULL;
}

fluorite_status* fluorite_place_output(fluorite_frame* frame, size_t output) {
  TRY(accept_output(context_of(frame), output));
  return bind_output(context_of(frame), output);
}

void outputs_deliver(fluorite_context* context) {
  for (size_t i = 0; i < description_of(context)->output_count; ++i) {
    void *written = context->frame.output_data[i], *wanted = context->outputs[i].data;
    if (written == wanted) continue;
    queue_copy(context->queue, wanted, written, context->output_bindings[i].bytes);
  }
}

void outputs_publish(fluorite_context* context, DLTensor* outputs) {
  for (size_t i = 0; i < description_of(context)->output_count; ++i) {
    if (context->output_bindings[i].placed_by_caller) continue;

    DLTensor output = context->outputs[i];
    const int64_t* extents = output.shape;
    output.shape = context->published_shapes + (extents - context->frame.output_shapes);
    output.strides = context->published_strides + (extents - context->frame.output_shapes);
    uint64_t stride = 1;
    for (int32_t axis = output.ndim - 1; axis >= 0; --axis) {
      output.shape[axis] = extents[axis];
      output.strides[axis] = (int64_t)stride;
      stride *= (uint64_t)extents[axis];
    }
    outputs[i] = output;
  }
}
