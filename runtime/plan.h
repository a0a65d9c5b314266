// The contract between a model's generated host code and the runtime linked beside it. Both come
// from the same build of the compiler, so nothing here is versioned.
#ifndef FLUORITE_PLAN_H_
#define FLUORITE_PLAN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fluorite.h"

// Of every block that the runtime hands to generated code, except the caller's own tensors.
#define FLUORITE_ALIGNMENT 256

// What generated code sees of a context.
typedef struct fluorite_frame {
  // Counts, types, ranks and strides are checked. An omitted optional input has null `data`.
  const DLTensor* inputs;
  void** input_data;   // On the model's device. Null for an omitted optional input.
  void** output_data;  // On the model's device.
  char* weights;       // The weights file's payload.
  char* derived;       // What `initialize` computed from the weights.
  char* arena;
  char** segments;  // Never null, but with room only for what was reserved.
  int64_t* faults;  // On the model's device. Each is 0, or an index that was out of range.
  int64_t threads;
  int64_t random_key;

  // Filled in by `resolve`:
  int64_t* dims;           // Its own working values, which `run` reads.
  int64_t* output_shapes;  // Every output's extents in turn, with -1 where data decides.
  int64_t arena_bytes;
} fluorite_frame;

// Runs tasks [begin, end) of one compiled pipeline. On the CPU, `worker` is the calling thread's
// scratch. On CUDA, it is the `user_context` that Halide's launch stub hands to halide_cuda_run.
typedef void fluorite_routine(const fluorite_frame* frame, void* worker, int32_t begin,
                              int32_t end);

typedef struct fluorite_call {
  fluorite_routine* routine;
  int64_t tasks;  // Zero when the input shapes leave this routine nothing to do.
  int64_t cost;   // Of all its tasks: roughly, nanoseconds on one core.
} fluorite_call;

// Runs every task of every call, in any order. On the CPU they share one parallel region, or the
// calling thread if they are too cheap to spread. A failure is kept in the context, and makes later
// launches of the same run do nothing.
void fluorite_launch(const fluorite_frame* frame, const fluorite_call* calls, size_t count);

// Follows each launch, for whoever asked to hear of them.
void fluorite_report(const fluorite_frame* frame, const char* kernel);

// Calls an autoscheduled pipeline, with `worker` as its `user_context`, and returns its result.
typedef int fluorite_pipeline(const fluorite_frame* frame, void* worker);

// Whether the pipeline did its work. If its checks refuse the shapes, or it finds no memory or
// cannot be launched, that is no failure of the run, but its outputs are yet to be written.
bool fluorite_attempt(const fluorite_frame* frame, fluorite_pipeline* pipeline);

// A FLUORITE_INVALID_ARGUMENT status, with a printf-style message.
fluorite_status* fluorite_refuse(const char* format, ...) __attribute__((format(printf, 1, 2)));

// Copies the first `count` values of an int32, int64 or bool input to the host.
fluorite_status* fluorite_read_input(const fluorite_frame* frame, size_t input, int64_t* values,
                                     size_t count);

// The same for memory on the model's device, once all that was launched has finished.
fluorite_status* fluorite_read(const fluorite_frame* frame, const void* data, size_t element_bytes,
                               int64_t* values, size_t count);

// Makes room in a segment, which may move it. Its contents are lost unless `keep` is set.
fluorite_status* fluorite_reserve(fluorite_frame* frame, size_t segment, size_t bytes, bool keep);

// Finds memory for an output that had an extent of -1, now that `output_shapes` has them all.
fluorite_status* fluorite_place_output(fluorite_frame* frame, size_t output);

// A weights file is this header, then the payload.
typedef struct fluorite_weights_header {
  char magic[8];  // "FLUORITE"
  uint64_t payload_bytes;
  uint64_t fingerprint;  // Of the payload. Ties the file to the library built with it.
} fluorite_weights_header;

typedef struct fluorite_plan {
  fluorite_description description;

  uint64_t weights_fingerprint;
  size_t weights_bytes;
  size_t resident_bytes;  // `run` reads only this prefix of the payload, `initialize` all of it.
  size_t derived_bytes;
  size_t scratch_bytes;  // Per thread.
  size_t dim_count;
  size_t segment_count;
  size_t fault_count;
  const char* const* fault_formats;  // Each takes its index, as a long long.

  // Runs once, at load. Uses `weights`, `derived`, `threads` and `dims`.
  void (*initialize)(fluorite_frame* frame);
  // Checks the inputs' extents, and every guard that needs no more. Uses `inputs` and `threads`;
  // writes no tensor.
  fluorite_status* (*resolve)(fluorite_frame* frame);
  fluorite_status* (*run)(fluorite_frame* frame);
} fluorite_plan;

// Defined by the generated code.
extern const fluorite_plan fluorite_generated_plan;

// Defined by the runtime: what the model's one exported function returns.
const fluorite_program* fluorite_runtime_program(void);

#endif  // FLUORITE_PLAN_H_
