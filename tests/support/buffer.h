// Memory for a model's inputs and outputs, laid out so that a stray access shows.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace fluorite::test {

enum class Placement {
  kBeforeGuardPage,  // On the host. Touching the byte after the last one faults.
  kAfterGuardPage,   // On the host. Touching the byte before the first one faults.
  kOnDevice,         // In a CUDA allocation of its own, which the simulator and memcheck police.
};

class Buffer {
 public:
  virtual ~Buffer() = default;

  virtual std::byte* address() const = 0;
  virtual void copy_to(std::span<std::byte> host) const = 0;
};

std::unique_ptr<Buffer> make_buffer(std::span<const std::byte> contents, Placement placement);

}  // namespace fluorite::test
