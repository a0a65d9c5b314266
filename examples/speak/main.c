// Turns phoneme ids into a WAV file with a Piper voice.
#include <stdio.h>
#include <stdlib.h>

#include "voice.h"

enum { kSampleRate = 22050, kMostIds = 4096 };

// Prints and frees a failure. Returns whether there was none.
static bool ok(fluorite_status* status) {
  if (!status) return true;
  fprintf(stderr, "error: %s\n", status->message);
  fluorite_status_free(status);
  return false;
}

// One channel of 32-bit floats, on a little-endian machine.
static bool write_wav(const char* path, const DLTensor* audio) {
  const uint32_t bytes = fluorite_tensor_bytes(audio);
  const struct {
    char riff[4];
    uint32_t riff_bytes;
    char wave_and_format[8];
    uint32_t format_bytes;
    uint16_t encoding, channels;
    uint32_t sample_rate, byte_rate;
    uint16_t frame_bytes, sample_bits;
    char data[4];
    uint32_t data_bytes;
  } header = {"RIFF",      36 + bytes,      "WAVEfmt ", 16, 3,      1,
              kSampleRate, 4 * kSampleRate, 4,          32, "data", bytes};

  FILE* file = fopen(path, "wb");
  bool written = file && fwrite(&header, sizeof header, 1, file) == 1 &&
                 fwrite(audio->data, 1, bytes, file) == bytes;
  if (file && fclose(file) != 0) written = false;
  if (!written) perror(path);
  return written;
}

static DLTensor tensor(void* data, uint8_t code, uint8_t bits, int32_t rank, int64_t* shape) {
  return (DLTensor){
      .data = data, .device = {kDLCPU, 0}, .ndim = rank, .dtype = {code, bits, 1}, .shape = shape};
}

static bool speak(fluorite_context* context, int64_t* ids, int64_t count, const char* path) {
  float scales[] = {0.667F, 1, 0.8F};  // Of the voice's noise, its length, and its rhythm's noise.
  const DLTensor inputs[] = {tensor(ids, kDLInt, 64, 2, (int64_t[]){1, count}),
                             tensor(&count, kDLInt, 64, 1, (int64_t[]){1}),
                             tensor(scales, kDLFloat, 32, 1, (int64_t[]){3})};
  // Only the run can tell the length. An output with no data is left in the context.
  DLTensor audio = {0};
  return ok(fluorite_run(context, inputs, 3, &audio, 1, NULL)) && write_wav(path, &audio);
}

int main(int argc, char** argv) {
  const int count = argc - 3;
  if (count < 1 || count > kMostIds) {
    fprintf(stderr, "usage: %s voice.weights OUT.wav ID... (up to %d)\n", argv[0], kMostIds);
    return EXIT_FAILURE;
  }
  static int64_t ids[kMostIds];
  for (int k = 0; k < count; ++k) {
    char* end = NULL;
    ids[k] = strtoll(argv[3 + k], &end, 10);
    if (end != argv[3 + k] && *end == '\0') continue;
    fprintf(stderr, "error: '%s' is not a phoneme id\n", argv[3 + k]);
    return EXIT_FAILURE;
  }

  const fluorite_model_options options = {.weights_path = argv[1]};
  fluorite_model* model = NULL;
  fluorite_context* context = NULL;
  const bool succeeded = ok(fluorite_model_load(voice_program(), &options, &model)) &&
                         ok(fluorite_context_create(model, &context)) &&
                         speak(context, ids, count, argv[2]);
  fluorite_context_free(context);
  fluorite_model_free(model);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
