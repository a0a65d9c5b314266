// All that the runtime asks of a device. cpu/ and cuda/ each implement it, and a model links one.
#pragma once

#include "runtime/plan.h"

// Kernels use in place a tensor that is aligned to this as well as to its elements.
extern const size_t device_tensor_alignment;

// A model's share of the device. Safe to use from several threads.
typedef struct device device;

// `options` has its defaults filled in, and outlives the device. If this sets *opened, close it,
// even on failure.
fluorite_status* device_open(const fluorite_model_options* options, device** opened);
void device_close(device* self);

// Aligned to FLUORITE_ALIGNMENT, and never null on success, even for no bytes.
fluorite_status* device_allocate(device* self, size_t bytes, void** memory);
void device_release(device* self, void* memory);
// Between any two of host and device. Done when it returns.
fluorite_status* device_copy(device* self, void* to, const void* from, size_t bytes);

// A context's ordered stream of work. Work goes between queue_begin and queue_end; the first step
// that fails cancels the rest, and queue_end reports it.
typedef struct queue queue;

fluorite_status* queue_create(device* owner, size_t scratch_bytes, queue** created);
void queue_destroy(queue* self);

fluorite_status* queue_begin(queue* self, void* stream);
void queue_copy(queue* self, void* to, const void* from, size_t bytes);
void queue_launch(queue* self, const fluorite_frame* frame, const fluorite_call* calls,
                  size_t count);
bool queue_attempt(queue* self, const fluorite_frame* frame, fluorite_pipeline* pipeline);
// Returns whether all work so far has finished without failing.
bool queue_wait(queue* self);
fluorite_status* queue_end(queue* self);
