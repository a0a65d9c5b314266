// What generated host code is written in: checked shape arithmetic, and calls to Halide routines.
#ifndef FLUORITE_HOST_CODE_H_
#define FLUORITE_HOST_CODE_H_

#include "plan.h"

#define FLUORITE_TRY(call)             \
  do {                                 \
    fluorite_status* failure = (call); \
    if (failure) return failure;       \
  } while (0)

// Arithmetic that passes 64 bits sets dims[0], which is tested before any result is trusted.

static inline fluorite_status* refuse_overflow(void) {
  return fluorite_refuse(
      "the inputs' shapes\n  cause:  a size computed from them passes 64 bits\n"
      "  remedy: pass smaller inputs");
}

static inline int64_t dim_add(int64_t* dims, int64_t a, int64_t b) {
  int64_t sum;
  if (__builtin_add_overflow(a, b, &sum)) dims[0] = 1;
  return sum;
}

static inline int64_t dim_mul(int64_t* dims, int64_t a, int64_t b) {
  int64_t product;
  if (__builtin_mul_overflow(a, b, &product)) dims[0] = 1;
  return product;
}

static inline int64_t dim_floor_div(int64_t* dims, int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == 1 || b == -1) return dim_mul(dims, a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline int64_t dim_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t dim_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t dim_broadcast(int64_t a, int64_t b) { return a == 1 ? b : a; }

static inline void dim_swap(int64_t* a, int64_t* b) {
  const int64_t first = *a;
  *a = *b;
  *b = first;
}

// Has the layout of halide_buffer_t. Ordinary routines index flat memory, and check nothing.
typedef struct routine_buffer {
  void* device;
  const void* device_interface;
  void* host;
  uint64_t flags;
  uint32_t type;
  int32_t rank;
  const int32_t* min_extent_stride_flags;
  void* padding;
} routine_buffer;

static inline routine_buffer flat_buffer(void* data) {
  static const int32_t whole[] = {0, INT32_MAX, 1, 0};
  return (routine_buffer){
      .device = data, .host = data, .rank = 1, .min_extent_stride_flags = whole};
}

// For an attempt, which checks all of it. `type` is the bits of a halide_type_t.
static inline routine_buffer array_buffer(void* data, int64_t offset_bytes, uint32_t type,
                                          int32_t rank, const int32_t* shape) {
  char* first = (char*)data + offset_bytes;
  return (routine_buffer){
      .device = first, .host = first, .type = type, .rank = rank, .min_extent_stride_flags = shape};
}

#endif  // FLUORITE_HOST_CODE_H_
