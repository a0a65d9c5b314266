#include "common.h"

#include <sched.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace cudasim {

std::string format(const char* pattern, ...) {
  va_list args, again;
  va_start(args, pattern);
  va_copy(again, args);
  std::string text(vsnprintf(nullptr, 0, pattern, args), '\0');
  vsnprintf(text.data(), text.size() + 1, pattern, again);
  va_end(again);
  va_end(args);
  return text;
}

void poison(void* memory, size_t bytes) {
  u8* at = static_cast<u8*>(memory);
  size_t whole = bytes & ~size_t(3);
  for (size_t i = 0; i < whole; i += 4) memcpy(at + i, &poisonWord, 4);
  if (bytes > whole) memcpy(at + whole, &poisonWord, bytes & 3);
}

static u64 numberFromEnvironment(const char* name, u64 fallback) {
  const char* text = getenv(name);
  if (!text || !*text) return fallback;
  if (text[strspn(text, "0123456789")])
    fail(InvalidValue, format("%s must be a whole number, not '%s'", name, text));
  return strtoull(text, nullptr, 10);
}

Settings Settings::read() {
  cpu_set_t cpus;
  u64 cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  const char* profile = getenv("CUDASIM_PROFILE");
  return {.profile = profile && strcmp(profile, "0") ? profile : "",
          .sample = numberFromEnvironment("CUDASIM_SAMPLE", 0),
          .threads = std::clamp<u64>(numberFromEnvironment("CUDASIM_THREADS", cores), 1, 256),
          .timeoutSeconds = numberFromEnvironment("CUDASIM_TIMEOUT", 120),
          .checkRaces = numberFromEnvironment("CUDASIM_RACE", 1) != 0};
}

}  // namespace cudasim
