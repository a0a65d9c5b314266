#include "runtime/weights.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/status.h"

#define WEIGHTS_PROBLEM(cause) \
  PROBLEM("weights '%s'", cause, "use the .weights file that was compiled with this library")

// Returns an errno value. An empty file cannot be mapped, and gives no mapping.
static int map_descriptor(int descriptor, weights_file* file) {
  struct stat info;
  if (fstat(descriptor, &info) != 0) return errno;
  if (S_ISDIR(info.st_mode)) return EISDIR;
  if (info.st_size == 0) return 0;

  void* mapping = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) return errno;
  file->mapping = mapping;
  file->mapping_bytes = info.st_size;
  return 0;
}

static fluorite_status* map_file(const char* path, weights_file* file) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  const int error = descriptor < 0 ? errno : map_descriptor(descriptor, file);
  if (descriptor >= 0) close(descriptor);
  if (!error) return NULL;
  return status_new(FLUORITE_INVALID_WEIGHTS, WEIGHTS_PROBLEM("the file cannot be read: %s"), path,
                    strerror(error));
}

static fluorite_status* find_payload(const fluorite_plan* plan, const char* name,
                                     const char* contents, size_t bytes, const char** payload) {
  fluorite_weights_header header;
  const size_t expected = sizeof header + plan->weights_bytes;
  if (bytes >= sizeof header) {
    memcpy(&header, contents, sizeof header);
    if (memcmp(header.magic, "FLUORITE", sizeof header.magic) != 0) {
      return status_new(FLUORITE_INVALID_WEIGHTS,
                        WEIGHTS_PROBLEM("this is not a Fluorite weights file"), name);
    }
    if (header.fingerprint != plan->weights_fingerprint ||
        header.payload_bytes != plan->weights_bytes) {
      return status_new(FLUORITE_INVALID_WEIGHTS,
                        WEIGHTS_PROBLEM("the file is from another build than library '%s'"), name,
                        plan->description.name);
    }
  }
  if (bytes < expected) {
    return status_new(FLUORITE_INVALID_WEIGHTS,
                      WEIGHTS_PROBLEM("the file is truncated: it has %zu of its %zu bytes"), name,
                      bytes, expected);
  }
  *payload = contents + sizeof header;
  return NULL;
}

fluorite_status* weights_open(const fluorite_plan* plan, const fluorite_model_options* options,
                              weights_file* file) {
  *file = (weights_file){0};
  const char* path = options->weights_path;
  if (path) {
    TRY(map_file(path, file));
    return find_payload(plan, path, file->mapping, file->mapping_bytes, &file->payload);
  }
  if (options->weights) {
    return find_payload(plan, "(in memory)", options->weights, options->weights_bytes,
                        &file->payload);
  }
  if (plan->weights_bytes == 0) return NULL;
  return fluorite_refuse(PROBLEM("model '%s'", "it has weights, but the options name none",
                                 "set 'weights_path', or 'weights' and 'weights_bytes'"),
                         plan->description.name);
}

void weights_page_out(const weights_file* file) {
  if (file->mapping) madvise(file->mapping, file->mapping_bytes, MADV_DONTNEED);
}

void weights_close(weights_file* file) {
  if (file->mapping) munmap(file->mapping, file->mapping_bytes);
}
