// The failures that Halide's code generator reports by itself. Each only ends an attempt.

int halide_error_out_of_memory(void* user_context) {
  (void)user_context;
  return -1;
}

int halide_error_buffer_allocation_too_large(void* user_context, const char* name,
                                             unsigned long bytes, unsigned long limit) {
  (void)user_context, (void)name, (void)bytes, (void)limit;
  return -1;
}
