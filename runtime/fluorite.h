// The C API of a model compiled by Fluorite.
#ifndef FLUORITE_H_
#define FLUORITE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"

typedef struct fluorite_status fluorite_status;
typedef struct fluorite_program fluorite_program;

typedef struct fluorite_tensor_info {
  const char* name;
  DLDataType type;
  int32_t rank;
  const int64_t* shape;     // -1 where the extent is not fixed.
  const char* const* dims;  // Each extent as text: "3", "batch" or "2*H - 1".
  bool optional;            // An input that has a default value.
} fluorite_tensor_info;

typedef struct fluorite_metadata {
  const char* key;
  const char* value;
} fluorite_metadata;

typedef struct fluorite_description {
  const char* name;
  DLDeviceType device;
  size_t input_count;
  const fluorite_tensor_info* inputs;
  size_t output_count;
  const fluorite_tensor_info* outputs;
  size_t metadata_count;
  const fluorite_metadata* metadata;
} fluorite_description;

#endif  // FLUORITE_H_
