#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace fluorite::test {

// The CUDA driver that the tests, and the models they load, run on: the machine's own where it has
// a device, and the simulator elsewhere. Failures throw.
class CudaDriver {
 public:
  using Address = uint64_t;

  // The first call chooses the driver and prints the choice. It must precede loading a CUDA model.
  static const CudaDriver& get();

  bool is_simulator() const;

  // In the first device's primary context.
  Address allocate(size_t bytes) const;
  void free(Address address) const noexcept;
  void upload(std::span<const std::byte> from, Address to) const;
  void download(Address from, std::span<std::byte> to) const;

 private:
  CudaDriver();

  void* library_;
  std::string device_name_;
};

}  // namespace fluorite::test
