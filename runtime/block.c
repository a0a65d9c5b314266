#include "runtime/block.h"

#include "runtime/host_memory.h"
#include "runtime/model.h"
#include "runtime/status.h"

fluorite_status* block_reserve(block* self, const fluorite_model* model, size_t bytes) {
  if (self->data && bytes <= self->capacity) return NULL;

  // Without some slack, slowly growing inputs would reallocate on every run.
  const size_t with_slack = self->capacity + self->capacity / 4;
  const size_t capacity = bytes > with_slack ? bytes : with_slack;
  block_release(self, model);

  void* data = NULL;
  TRY(self->on_host ? host_allocate(&model->options.allocator, capacity, &data)
                    : device_allocate(model->device, capacity, &data));
  self->data = data;
  self->capacity = capacity;
  return NULL;
}

fluorite_status* block_extend(block* self, const fluorite_model* model, queue* work, size_t bytes) {
  if (self->data && bytes <= self->capacity) return NULL;

  // Doubling keeps the copies linear in the final size.
  block larger = {0};
  TRY(block_reserve(&larger, model, bytes > 2 * self->capacity ? bytes : 2 * self->capacity));
  queue_copy(work, larger.data, self->data, self->capacity);
  queue_wait(work);
  block_release(self, model);
  *self = larger;
  return NULL;
}

void block_release(block* self, const fluorite_model* model) {
  if (!self->data) return;
  if (self->on_host) {
    host_release(&model->options.allocator, self->data);
  } else {
    device_release(model->device, self->data);
  }
  self->data = NULL;
  self->capacity = 0;
}
