#include "runtime/tensor_checks.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtime/plan.h"
#include "runtime/status.h"
#include "runtime/type_names.h"

#define REFUSE(role, cause, remedy, ...) \
  fluorite_refuse(PROBLEM("%s '%s'", cause, remedy), (role).kind, (role).info->name, __VA_ARGS__)

// Returned by value, so that it can be an argument to a format.
typedef struct phrase {
  char text[192];
} phrase;

static phrase type_phrase(DLDataType type) {
  const type_spelling spelling = spelling_of(type);
  phrase result;
  if (type.lanes == 1 && type.code == kDLBool && type.bits == 8) return (phrase){"bool"};
  if (type.lanes == 1 && spelling.family) {
    snprintf(result.text, sizeof result.text, "%s%d%s", spelling.family, type.bits,
             spelling.format);
  } else {
    snprintf(result.text, sizeof result.text, "DLPack's code %d with %d bits and %d lanes",
             type.code, type.bits, type.lanes);
  }
  return result;
}

static phrase device_phrase(DLDevice device) {
  if (is_on_host(device)) return (phrase){"the host"};
  phrase result;
  if (device.device_type == kDLCUDA) {
    snprintf(result.text, sizeof result.text, "CUDA device %d", device.device_id);
  } else {
    snprintf(result.text, sizeof result.text, "DLPack's device type %d", device.device_type);
  }
  return result;
}

static phrase dims_phrase(const fluorite_tensor_info* info) {
  phrase result = {""};
  size_t used = 0;
  for (int32_t axis = 0; axis < info->rank && used < sizeof result.text; ++axis) {
    used += snprintf(result.text + used, sizeof result.text - used, "%s%s", axis ? ", " : "",
                     info->dims[axis]);
  }
  return result;
}

fluorite_status* check_count(const char* kind, const DLTensor* tensors, size_t count,
                             size_t expected) {
  if (count != expected) {
    return fluorite_refuse(PROBLEM("the %s", "the call has %zu, but the model has %zu",
                                   "pass one tensor for each that fluorite_describe lists"),
                           kind, count, expected);
  }
  return count && !tensors ? status_null_argument(kind) : NULL;
}

static fluorite_status* check_type(const DLTensor* tensor, tensor_role role) {
  const DLDataType given = tensor->dtype, wanted = role.info->type;
  if (given.code == wanted.code && given.bits == wanted.bits && given.lanes == wanted.lanes) {
    return NULL;
  }
  return REFUSE(role, "its type is %s, but the model's is %s", "pass a tensor of that type",
                type_phrase(given).text, type_phrase(wanted).text);
}

static fluorite_status* check_shape(const DLTensor* tensor, tensor_role role) {
  if (tensor->ndim != role.info->rank) {
    return REFUSE(role, "its rank is %d, but the model's is %d", "pass a tensor of shape [%s]",
                  tensor->ndim, role.info->rank, dims_phrase(role.info).text);
  }
  if (tensor->ndim > 0 && !tensor->shape) {
    return REFUSE(role, "its shape is null", "point 'shape' at its %d extents", tensor->ndim);
  }
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) {
    if (tensor->shape[axis] >= 0) continue;
    return REFUSE(role, "axis %d has the negative extent %" PRId64, "give its true extent", axis,
                  tensor->shape[axis]);
  }
  return NULL;
}

static fluorite_status* check_device(const DLTensor* tensor, tensor_role role, DLDevice model) {
  const DLDevice given = tensor->device;
  if (is_on_host(given)) return NULL;
  if (given.device_type == model.device_type && given.device_id == model.device_id) return NULL;
  return REFUSE(role, "it is on %s, but the model runs on %s", "move the tensor there",
                device_phrase(given).text, device_phrase(model).text);
}

// Producers put anything in strides that no address depends on: those of an empty tensor, and of
// an axis of extent 1.
static fluorite_status* check_strides(const DLTensor* tensor, tensor_role role) {
  if (!tensor->strides || fluorite_tensor_bytes(tensor) == 0) return NULL;
  uint64_t dense = 1;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    if (tensor->shape[axis] > 1 && (uint64_t)tensor->strides[axis] != dense) {
      return REFUSE(role, "axis %d has stride %" PRId64 ", where a dense tensor has %" PRIu64,
                    "pass a contiguous, row-major copy", axis, tensor->strides[axis], dense);
    }
    dense *= (uint64_t)tensor->shape[axis];
  }
  return NULL;
}

fluorite_status* check_layout(const DLTensor* tensor, tensor_role role, DLDevice model_device) {
  TRY(check_type(tensor, role));
  TRY(check_shape(tensor, role));
  TRY(check_device(tensor, role, model_device));
  return check_strides(tensor, role);
}

fluorite_status* check_extents(const DLTensor* tensor, tensor_role role, const int64_t* expected) {
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) {
    if (tensor->shape[axis] == expected[axis]) continue;
    return REFUSE(role, "axis %d has extent %" PRId64 ", but these inputs make it %" PRId64,
                  "take its shape from fluorite_prepare, or leave its data null", axis,
                  tensor->shape[axis], expected[axis]);
  }
  return NULL;
}

fluorite_status* check_data(const void* data, size_t bytes, tensor_role role) {
  if (bytes == 0) return NULL;
  if (!data) return REFUSE(role, "its data is null", "point 'data' at its %zu bytes", bytes);
  const size_t element_bytes = fluorite_element_bytes(role.info->type);
  if (((uintptr_t)data & (element_bytes - 1)) == 0) return NULL;
  return REFUSE(role, "its data is not aligned to its %zu-byte elements", "pass an aligned copy",
                element_bytes);
}
