#include "runtime/inputs.h"

#include <string.h>

#include "runtime/faults.h"
#include "runtime/model.h"
#include "runtime/status.h"
#include "runtime/tensor_checks.h"

// The frame keeps null for an omitted input, so one that is given without data points here.
static char no_data;

static tensor_role role_of(const fluorite_context* context, size_t input) {
  return (tensor_role){"input", &context->model->plan->description.inputs[input]};
}

static const void* data_of(const DLTensor* accepted) {
  return accepted->data == &no_data ? NULL : accepted->data;
}

// No element type has zero bits, whereas null data may be an empty tensor.
static bool is_omitted(const DLTensor* input) { return input->dtype.bits == 0 && !input->data; }

static fluorite_status* accept_input(fluorite_context* context, size_t i, const DLTensor* input) {
  const tensor_role role = role_of(context, i);
  DLTensor* accepted = &context->inputs[i];
  if (is_omitted(input)) {
    if (!role.info->optional) {
      return fluorite_refuse(PROBLEM("input '%s'", "it is missing, and has no default", "pass it"),
                             role.info->name);
    }
    *accepted = (DLTensor){.device = {kDLCPU, 0},
                           .ndim = role.info->rank,
                           .dtype = role.info->type,
                           .shape = (int64_t*)role.info->shape};
    context->input_bindings[i].bytes = 0;
    return NULL;
  }

  TRY(check_layout(input, role, model_device(context->model)));
  *accepted = *input;
  accepted->data = input->data ? (char*)input->data + input->byte_offset : &no_data;
  accepted->byte_offset = 0;
  context->input_bindings[i].bytes = fluorite_tensor_bytes(input);
  return NULL;
}

fluorite_status* inputs_accept(fluorite_context* context, const DLTensor* inputs, size_t count) {
  TRY(check_count("inputs", inputs, count, context->model->plan->description.input_count));
  for (size_t i = 0; i < count; ++i) TRY(accept_input(context, i, &inputs[i]));
  return NULL;
}

fluorite_status* inputs_bind(fluorite_context* context) {
  for (size_t i = 0; i < context->model->plan->description.input_count; ++i) {
    const DLTensor* input = &context->inputs[i];
    binding* bound = &context->input_bindings[i];
    void** data = &context->frame.input_data[i];
    *data = NULL;
    if (!input->data) continue;

    TRY(check_data(data_of(input), bound->bytes, role_of(context, i)));
    TRY(context_bind(context, input, bound, data));
    if (*data != input->data) queue_copy(context->queue, *data, input->data, bound->bytes);
  }
  return NULL;
}

// In place, from the end, so that no value is overwritten before it is read.
static void widen(int64_t* values, size_t element_bytes, size_t count) {
  for (size_t i = count; element_bytes < sizeof(int64_t) && i-- > 0;) {
    const unsigned char* element = (const unsigned char*)values + i * element_bytes;
    int32_t narrow = *element;
    if (element_bytes == sizeof narrow) memcpy(&narrow, element, sizeof narrow);
    values[i] = narrow;
  }
}

fluorite_status* fluorite_read(const fluorite_frame* frame, const void* data, size_t element_bytes,
                               int64_t* values, size_t count) {
  queue* work = context_of(frame)->queue;
  queue_copy(work, values, data, count * element_bytes);
  if (!queue_wait(work)) {
    return status_new(FLUORITE_DEVICE_ERROR,
                      PROBLEM("the device", "values that steer the run cannot be read from it",
                              "check that the inputs' memory is valid"));
  }
  widen(values, element_bytes, count);
  // What follows from a clamped index must not steer the run.
  return faults_take(context_of(frame));
}

fluorite_status* fluorite_read_input(const fluorite_frame* frame, size_t input, int64_t* values,
                                     size_t count) {
  const fluorite_context* context = context_of(frame);
  const DLTensor* tensor = &frame->inputs[input];
  const tensor_role role = role_of(context, input);
  const size_t element_bytes = fluorite_element_bytes(tensor->dtype), bytes = count * element_bytes;
  if (bytes > context->input_bindings[input].bytes) {
    return fluorite_refuse(
        PROBLEM("input '%s'", "it has fewer than the %zu values that a shape needs",
                "pass them all"),
        role.info->name, count);
  }
  TRY(check_data(data_of(tensor), bytes, role));

  if (!is_on_host(tensor->device)) {
    return fluorite_read(frame, tensor->data, element_bytes, values, count);
  }
  memcpy(values, tensor->data, bytes);
  widen(values, element_bytes, count);
  return NULL;
}
