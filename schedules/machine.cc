#include "schedules/machine.h"

#include <Halide.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "ir/error.h"

namespace fluorite {
namespace {

struct Preset {
  const char* name;
  const char* halide_target;
  int64_t cache_bytes;
};

constexpr std::array kPresets = {
    Preset{"host", "host", 0},
    Preset{"x86-64-v3", "x86-64-linux-sse41-avx-avx2-f16c-fma", 512 << 10},
    Preset{"x86-64-v4", "x86-64-linux-sse41-avx-avx2-f16c-fma-avx512-avx512_skylake", 1 << 20},
    Preset{"cuda", "host", 0},
};

}  // namespace

std::vector<std::string> machine_names() {
  std::vector<std::string> names;
  for (const Preset& preset : kPresets) names.emplace_back(preset.name);
  return names;
}

Machine machine_named(const std::string& name) {
  using Halide::Target;
  const auto* preset = std::ranges::find(kPresets, name, &Preset::name);
  ensure(preset != kPresets.end(), "the target is one of machine_names()");

  Machine machine{.name = name, .device = name == "cuda" ? Device::kCuda : Device::kCpu};
  Target target(preset->halide_target);
  if (machine.device == Device::kCuda) {
    machine.processors = 128;  // A large GPU has about so many.
    // The driver compiles this PTX for any later GPU. The CPU only launches, so it needs no
    // features.
    target = Target(target.os, target.arch, target.bits,
                    {Target::CUDA, Target::CUDACapability75, Target::UserContext});
  }
  // The host code has checked every shape, and the runtime owns threads and memory.
  target.set_features({Target::NoRuntime, Target::NoAsserts, Target::NoBoundsQuery});
  machine.halide_target = target.to_string();

  machine.vector_bytes = target.natural_vector_size<float>() * static_cast<int64_t>(sizeof(float));
  machine.vector_registers = target.arch == Target::X86 && machine.vector_bytes < 64 ? 16 : 32;
  const int64_t cache = name == "host" ? sysconf(_SC_LEVEL2_CACHE_SIZE) : preset->cache_bytes;
  machine.cache_bytes = std::clamp<int64_t>(cache, machine.cache_bytes, 2 << 20);
  if (name == "host") {
    machine.nearest_cache_bytes =
        std::max<int64_t>(sysconf(_SC_LEVEL1_DCACHE_SIZE), machine.nearest_cache_bytes);
  }
  return machine;
}

}  // namespace fluorite
