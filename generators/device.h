#pragma once

#include <cstdint>

namespace fluorite {

enum class Device : uint8_t { kCpu, kCuda };

}  // namespace fluorite
