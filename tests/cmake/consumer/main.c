// Two models in one C program.
#include <stdio.h>

#include "rectify.h"
#include "scale.h"

static void print_result(const fluorite_program* program, const char* weights, int64_t length) {
  float x[] = {1, -2};
  const DLTensor input = {
      .data = x, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = &length};
  DLTensor output = {0};
  const fluorite_model_options options = {.weights_path = weights};
  fluorite_model* model = NULL;
  fluorite_context* context = NULL;

  fluorite_status* status = fluorite_model_load(program, &options, &model);
  if (!status) status = fluorite_context_create(model, &context);
  if (!status) status = fluorite_run(context, &input, 1, &output, 1, NULL);

  printf("%s:", fluorite_describe(program)->name);
  for (int64_t i = 0; !status && i < length; ++i) printf(" %g", ((float*)output.data)[i]);
  puts(status ? " refused" : "");

  fluorite_status_free(status);
  fluorite_context_free(context);
  fluorite_model_free(model);
}

int main(void) {
  print_result(scale_program(), SCALE_WEIGHTS, 2);
  print_result(rectify_program(), RECTIFY_WEIGHTS, 2);
  print_result(rectify_program(), RECTIFY_WEIGHTS, 1);  // Below the least that DIMS allows.
  return 0;
}
