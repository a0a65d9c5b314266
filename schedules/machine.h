#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generators/device.h"

namespace fluorite {

// What scheduling and code generation know about a target.
struct Machine {
  std::string name;  // As `--target` spells it.
  Device device = Device::kCpu;
  std::string halide_target;
  // The cores or multiprocessors to plan for, where a schedule cannot wait to be told.
  int64_t processors = 16;

  // Of a CPU core.
  int64_t vector_bytes = 16;
  int64_t vector_registers = 16;
  int64_t cache_bytes = 256 << 10;  // The largest cache that the core has to itself.
  int64_t nearest_cache_bytes = 32 << 10;
};

std::vector<std::string> machine_names();

// `name` is one of machine_names().
Machine machine_named(const std::string& name);

}  // namespace fluorite
