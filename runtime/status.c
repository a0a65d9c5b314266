#include "runtime/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/plan.h"

static fluorite_status no_memory_for_message = {
    .code = FLUORITE_OUT_OF_MEMORY,
    .message = PROBLEM("host memory", "a call failed, and none is left for its message",
                       "free some memory and try again"),
};

__attribute__((format(printf, 2, 0))) static fluorite_status* format_status(fluorite_code code,
                                                                            const char* format,
                                                                            va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  const int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);

  fluorite_status* status = length < 0 ? NULL : malloc(sizeof *status + length + 1);
  if (!status) return &no_memory_for_message;
  char* message = (char*)(status + 1);
  vsnprintf(message, (size_t)length + 1, format, arguments);
  *status = (fluorite_status){.code = code, .message = message, .release = free};
  return status;
}

fluorite_status* status_new(fluorite_code code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fluorite_status* status = format_status(code, format, arguments);
  va_end(arguments);
  return status;
}

fluorite_status* fluorite_refuse(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fluorite_status* status = format_status(FLUORITE_INVALID_ARGUMENT, format, arguments);
  va_end(arguments);
  return status;
}

fluorite_status* status_null_argument(const char* name) {
  return fluorite_refuse(PROBLEM("argument '%s'", "it is null", "pass a valid pointer"), name);
}

fluorite_status* status_first(fluorite_status* first, fluorite_status* second) {
  if (!first) return second;
  fluorite_status_free(second);
  return first;
}
