// The C API of a model compiled by Fluorite.
//
// A model exports one function, NAME_program(). Everything here is an inline call through the
// table that it returns, so models from different releases can share a program.
//
// A function that can fail returns NULL on success. Otherwise the caller owns the status and frees
// it with fluorite_status_free(). No function throws, aborts or prints.
#ifndef FLUORITE_H_
#define FLUORITE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"

#ifdef __cplusplus
extern "C" {
#endif

// Later versions only append: calls to the table, and fields, whose default is zero, to options.
#define FLUORITE_API_VERSION 1

// What every shared library exports beside NAME_program, for dlsym.
#define FLUORITE_PROGRAM_ENTRY "fluorite_program_entry"

#define FLUORITE_NODISCARD __attribute__((warn_unused_result))

typedef struct fluorite_status fluorite_status;
typedef struct fluorite_program fluorite_program;
typedef struct fluorite_model fluorite_model;
typedef struct fluorite_context fluorite_context;

// ---- Statuses ----

typedef enum fluorite_code {
  FLUORITE_OK = 0,
  FLUORITE_INVALID_ARGUMENT = 1,
  FLUORITE_OUT_OF_MEMORY = 2,
  FLUORITE_INVALID_WEIGHTS = 3,
  FLUORITE_DEVICE_ERROR = 4,
} fluorite_code;

struct fluorite_status {
  fluorite_code code;
  const char* message;            // "SUBJECT\n  cause:  ...\n  remedy: ..."
  void (*release)(void* status);  // For fluorite_status_free.
};

// ---- What a model takes and gives ----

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

// ---- Options. Zero is every field's default. ----

// Host memory for a model and its contexts. Called by whichever threads call this API.
typedef struct fluorite_allocator {
  void* (*allocate)(void* user, size_t bytes, size_t alignment);  // NULL if there is none left.
  void (*release)(void* user, void* memory);
  void* user;
} fluorite_allocator;

typedef void fluorite_task(void* closure, size_t index);

// The caller's own threads, in place of the model's.
typedef struct fluorite_executor {
  // Calls task(closure, i) once for each i below `count`, in any order and on any threads, and
  // returns when all have returned. Tasks never wait for each other.
  void (*parallel_for)(void* user, size_t count, fluorite_task* task, void* closure);
  void* user;
} fluorite_executor;

typedef struct fluorite_model_options {
  // NAME.weights: its path, or else its contents. Neither is used once the model is loaded.
  const char* weights_path;
  const void* weights;
  size_t weights_bytes;

  int32_t threads;  // That share a run, the caller included. Default: the CPUs it may run on.
  int32_t device;   // CUDA's ordinal.
  fluorite_executor executor;
  fluorite_allocator allocator;
} fluorite_model_options;

typedef struct fluorite_run_options {
  void* stream;  // A CUstream or cudaStream_t.

  // Returns memory, which stays the caller's, for output `index`. `output` gives its device, type
  // and shape. NULL means that there is none left, unless the output is empty.
  void* (*allocate_output)(void* user, size_t index, const DLTensor* output);
  void* user;

  // Restarts the context's random numbers: this run and those that follow repeat for the same
  // *seed. Otherwise each run, and each context, draws new ones.
  const uint64_t* seed;

  // For profiling. Called with `user` once each kernel has finished, which on CUDA means waiting.
  // `kernel` reads "Conv+Relu: conv1, relu1", and lasts as long as the library.
  void (*after_kernel)(void* user, const char* kernel);
} fluorite_run_options;

// ---- The table. Use the functions below it instead. ----

struct fluorite_program {
  uint32_t version;  // The FLUORITE_API_VERSION that the model was compiled with.
  const fluorite_description* description;

  fluorite_status* (*model_load)(const fluorite_model_options*, size_t, fluorite_model**);
  void (*model_free)(fluorite_model*);
  fluorite_status* (*context_create)(const fluorite_model*, fluorite_context**);
  void (*context_free)(fluorite_context*);
  fluorite_status* (*prepare)(fluorite_context*, const DLTensor*, size_t, DLTensor*, size_t);
  fluorite_status* (*run)(fluorite_context*, const DLTensor*, size_t, DLTensor*, size_t,
                          const fluorite_run_options*, size_t);
  fluorite_status* (*wait)(fluorite_context*);
  fluorite_status* (*device_allocate)(const fluorite_model*, size_t, void**);
  void (*device_free)(const fluorite_model*, void*);
  fluorite_status* (*device_copy)(const fluorite_model*, void*, const void*, size_t);
};

// Models and contexts begin with a pointer to their table.
#define FLUORITE_TABLE_(handle) (*(const fluorite_program* const*)(handle))

static inline fluorite_status* fluorite_null_handle_(void) {
  static fluorite_status status = {
      FLUORITE_INVALID_ARGUMENT,
      "the call\n  cause:  its program, model or context is null\n"
      "  remedy: check the status of the call that should have made it",
      NULL};
  return &status;
}

// ---- Functions ----

// Accepts NULL. Call it before unloading the library that returned the status.
static inline void fluorite_status_free(fluorite_status* status) {
  if (status && status->release) status->release(status);
}

// The model's inputs and outputs, in the order that a run takes them. Lasts as long as the library.
static inline const fluorite_description* fluorite_describe(const fluorite_program* program) {
  return program ? program->description : NULL;
}

// Reads the weights and arranges them for the kernels.
//
// Ownership: free *model with fluorite_model_free(). The executor and allocator must outlive it.
// Errors: *model is untouched.
//   FLUORITE_INVALID_WEIGHTS: they are unreadable, cut short, or from another build.
//   FLUORITE_DEVICE_ERROR: a CUDA model finds no driver or no such device.
//   FLUORITE_INVALID_ARGUMENT, FLUORITE_OUT_OF_MEMORY.
// Threads: a model is immutable, and any number of threads may share it. A CPU model still works
//   in a forked child.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_model_load(
    const fluorite_program* program, const fluorite_model_options* options,
    fluorite_model** model) {
  if (!program) return fluorite_null_handle_();
  return program->model_load(options, sizeof *options, model);
}

// Accepts NULL. Free the model's contexts first.
static inline void fluorite_model_free(fluorite_model* model) {
  if (model) FLUORITE_TABLE_(model)->model_free(model);
}

// Makes the working memory for one caller. It grows to fit the largest run, and never shrinks.
//
// Ownership: free *context with fluorite_context_free().
// Errors: *context is untouched. FLUORITE_INVALID_ARGUMENT, FLUORITE_OUT_OF_MEMORY.
// Threads: one call at a time per context. Contexts may share a model.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_context_create(
    const fluorite_model* model, fluorite_context** context) {
  if (!model) return fluorite_null_handle_();
  return FLUORITE_TABLE_(model)->context_create(model, context);
}

// Accepts NULL.
static inline void fluorite_context_free(fluorite_context* context) {
  if (context) FLUORITE_TABLE_(context)->context_free(context);
}

// Checks the inputs' shapes, reserves working memory and describes the outputs. Optional.
//
// Inputs are as for fluorite_run(), but need data only where their values decide a shape, a
// branch or a trip count. Each output is overwritten with its device, type and shape, and null
// data. An extent is -1 if only a run can tell it.
//
// Ownership: tensors are borrowed for this call only. Output shapes point into the context and
//   last until its next successful call.
// Errors: as for fluorite_run().
FLUORITE_NODISCARD static inline fluorite_status* fluorite_prepare(fluorite_context* context,
                                                                   const DLTensor* inputs,
                                                                   size_t input_count,
                                                                   DLTensor* outputs,
                                                                   size_t output_count) {
  if (!context) return fluorite_null_handle_();
  return FLUORITE_TABLE_(context)->prepare(context, inputs, input_count, outputs, output_count);
}

// Computes the outputs. Allocates nothing once the context has seen inputs this large, which took
// the same branches and as many iterations.
//
// Tensors are dense, row-major and aligned to their element size; `strides` may be null, and so
// may an empty tensor's `data`. To omit an optional input, pass an all-zero DLTensor. No output may
// overlap another tensor. `options` may be null.
//
// Each output goes to the first of these that there is:
//   1. Its own `data`. Its device, type and shape are checked, and the DLTensor is left as it is.
//   2. Memory from options->allocate_output.
//   3. Memory in the context, which lasts until its next run. The DLTensor may be passed again.
// For 2 and 3 the DLTensor is overwritten, and its shape lasts as for fluorite_prepare().
//
// A CUDA model uses device tensors in place and copies host tensors. Outputs that it places are on
// the device if any input is. With no host tensor, the run is only queued on options->stream; runs
// of one context must be ordered, by sharing a stream or by fluorite_wait(). A run waits for the
// stream wherever data decides a branch, a loop or a shape.
//
// Ownership: tensors are borrowed until the run finishes.
// Errors: the context stays usable.
//   FLUORITE_INVALID_ARGUMENT: a null pointer, or a wrong count, type, device, shape, stride or
//     alignment. Outputs are untouched, unless the fault shows only in mid-run: in computed data,
//     in an index, in some iteration of a loop, or in an output whose shape they decide. A run
//     that is only queued leaves a bad index for fluorite_wait() to report.
//   FLUORITE_OUT_OF_MEMORY: smaller inputs may fit.
//   FLUORITE_DEVICE_ERROR: CUDA refused a copy or a launch. The outputs' contents are undefined.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_run(
    fluorite_context* context, const DLTensor* inputs, size_t input_count, DLTensor* outputs,
    size_t output_count, const fluorite_run_options* options) {
  if (!context) return fluorite_null_handle_();
  return FLUORITE_TABLE_(context)->run(context, inputs, input_count, outputs, output_count, options,
                                       sizeof *options);
}

// Waits for the stream of the context's last run. On the CPU, returns at once.
//
// Errors: the outputs' contents are undefined.
//   FLUORITE_INVALID_ARGUMENT: an index was out of range, in a run since the last wait.
//   FLUORITE_DEVICE_ERROR: a kernel failed.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_wait(fluorite_context* context) {
  if (!context) return fluorite_null_handle_();
  return FLUORITE_TABLE_(context)->wait(context);
}

// Allocates on the model's device, for callers that do not link to CUDA themselves.
//
// Ownership: free *memory with fluorite_device_free(), before the model.
// Errors: FLUORITE_INVALID_ARGUMENT, FLUORITE_OUT_OF_MEMORY, FLUORITE_DEVICE_ERROR.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_device_allocate(
    const fluorite_model* model, size_t bytes, void** memory) {
  if (!model) return fluorite_null_handle_();
  return FLUORITE_TABLE_(model)->device_allocate(model, bytes, memory);
}

// Accepts NULL.
static inline void fluorite_device_free(const fluorite_model* model, void* memory) {
  if (model) FLUORITE_TABLE_(model)->device_free(model, memory);
}

// Copies between the host and the model's device, either way, and returns when it is done.
//
// Errors: FLUORITE_INVALID_ARGUMENT, FLUORITE_DEVICE_ERROR.
FLUORITE_NODISCARD static inline fluorite_status* fluorite_device_copy(const fluorite_model* model,
                                                                       void* to, const void* from,
                                                                       size_t bytes) {
  if (!model) return fluorite_null_handle_();
  return FLUORITE_TABLE_(model)->device_copy(model, to, from, bytes);
}

// An element of 2 or 4 bits has a byte to itself, as in DLPack's padded form. The high bits are
// ignored, and zero in an element that the model computes.
static inline size_t fluorite_element_bytes(DLDataType type) { return (type.bits + 7U) / 8; }

// The size of a dense tensor.
static inline size_t fluorite_tensor_bytes(const DLTensor* tensor) {
  size_t bytes = fluorite_element_bytes(tensor->dtype);
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // FLUORITE_H_
