// Calls one compiled model at several shapes. Usage: demo pyramid.weights
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pyramid.h"

enum { kChannels = 64 };

// Prints and frees a failure. Returns whether there was none.
static bool ok(fluorite_status* status) {
  if (!status) return true;
  printf("%s\n", status->message);
  fluorite_status_free(status);
  return false;
}

static bool run_at(fluorite_context* context, int64_t batch, int64_t channels, int64_t height,
                   int64_t width) {
  int64_t shape[] = {batch, channels, height, width};
  DLTensor features = {
      .device = {kDLCPU, 0}, .ndim = 4, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  float* values = features.data = malloc(fluorite_tensor_bytes(&features));
  if (!values) return false;
  for (int64_t i = 0; i < batch * channels * height * width; ++i) values[i] = (float)(i % 7) - 3;

  // An output with no data is left in the context, until its next run.
  DLTensor rows = {0};
  const bool ran = ok(fluorite_run(context, &features, 1, &rows, 1, NULL));
  if (ran) {
    printf("batch %" PRId64 " of %2" PRId64 " x %2" PRId64, batch, height, width);
    printf(" -> [%" PRId64 ", %" PRId64 "], starting with %.4f\n", rows.shape[0], rows.shape[1],
           *(const float*)rows.data);
  }
  free(values);
  return ran;
}

static bool demonstrate(fluorite_context* context) {
  const bool right_shapes_run = run_at(context, 1, kChannels, 8, 8) &&
                                run_at(context, 2, kChannels, 19, 23) &&
                                run_at(context, 1, kChannels, 1, 1);
  puts("\nA wrong shape gives a status, and the context carries on:");
  const bool wrong_shape_runs = run_at(context, 1, kChannels - 1, 8, 8);
  return right_shapes_run && !wrong_shape_runs && run_at(context, 4, kChannels, 40, 30);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s pyramid.weights\n", argv[0]);
    return EXIT_FAILURE;
  }
  const fluorite_model_options options = {.weights_path = argv[1]};
  fluorite_model* model = NULL;
  fluorite_context* context = NULL;
  const bool succeeded = ok(fluorite_model_load(pyramid_program(), &options, &model)) &&
                         ok(fluorite_context_create(model, &context)) && demonstrate(context);
  fluorite_context_free(context);
  fluorite_model_free(model);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
