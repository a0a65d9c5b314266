// Calls two statically linked models, given the paths of their weights, and prints their outputs.
#include <stdio.h>
#include <stdlib.h>

#include "mirror.h"
#include "voice.h"

static void check(fluorite_status* status) {
  if (!status) return;
  fprintf(stderr, "%s\n", status->message);
  exit(EXIT_FAILURE);
}

static void print_output(const fluorite_program* program, const char* weights, int64_t* shape) {
  const fluorite_description* description = fluorite_describe(program);
  fluorite_model* model = NULL;
  fluorite_context* context = NULL;
  check(fluorite_model_load(program, &(fluorite_model_options){.weights_path = weights}, &model));
  check(fluorite_context_create(model, &context));

  float values[] = {1, 2, 3, 4, 5, 6};
  const DLTensor input = {.data = values,
                          .device = {kDLCPU, 0},
                          .ndim = description->inputs[0].rank,
                          .dtype = description->inputs[0].type,
                          .shape = shape};
  DLTensor output = {0};
  check(fluorite_run(context, &input, 1, &output, 1, NULL));

  printf("%s:", description->name);
  for (size_t i = 0; i < fluorite_tensor_bytes(&output) / sizeof(float); ++i) {
    printf(" %g", ((const float*)output.data)[i]);
  }
  printf("\n");
  fluorite_context_free(context);
  fluorite_model_free(model);
}

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  print_output(voice_program(), argv[1], (int64_t[]){1, 1, 3});
  print_output(mirror_program(), argv[2], (int64_t[]){2, 3});
}
