// Checks of the caller's tensors. Each failure names the tensor and the cause.
#pragma once

#include "runtime/fluorite.h"

typedef struct tensor_role {
  const char* kind;  // "input" or "output".
  const fluorite_tensor_info* info;
} tensor_role;

fluorite_status* check_count(const char* kind, const DLTensor* tensors, size_t count,
                             size_t expected);

// All but the data and the extents' values: type, rank, device and strides.
fluorite_status* check_layout(const DLTensor* tensor, tensor_role role, DLDevice model_device);

fluorite_status* check_extents(const DLTensor* tensor, tensor_role role, const int64_t* expected);

// `data` is where a tensor of `bytes` begins.
fluorite_status* check_data(const void* data, size_t bytes, tensor_role role);

static inline bool is_on_host(DLDevice device) {
  return device.device_type == kDLCPU || device.device_type == kDLCUDAHost;
}
