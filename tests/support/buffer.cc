#include "support/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/cuda_driver.h"

namespace fluorite::test {
namespace {

class HostBuffer : public Buffer {
 public:
  HostBuffer(std::span<const std::byte> contents, Placement placement) {
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t usable = (contents.size() + page - 1) / page * page;
    mapped_bytes_ = page + usable + page;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    address_ = static_cast<std::byte*>(mapping_) + page;
    if (mapping_ == MAP_FAILED || mprotect(address_, usable, PROT_READ | PROT_WRITE) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot map a buffer");
    }
    if (placement == Placement::kBeforeGuardPage) address_ += usable - contents.size();
    std::ranges::copy(contents, address_);
  }
  ~HostBuffer() override { munmap(mapping_, mapped_bytes_); }

  std::byte* address() const override { return address_; }
  void copy_to(std::span<std::byte> host) const override {
    std::copy_n(address_, host.size(), host.data());
  }

 private:
  void* mapping_;
  size_t mapped_bytes_;
  std::byte* address_;
};

class DeviceBuffer : public Buffer {
 public:
  // The driver refuses to allocate nothing.
  explicit DeviceBuffer(std::span<const std::byte> contents)
      : address_(driver_.allocate(std::max<size_t>(contents.size(), 1))) {
    if (!contents.empty()) driver_.upload(contents, address_);
  }
  ~DeviceBuffer() override { driver_.free(address_); }

  std::byte* address() const override { return reinterpret_cast<std::byte*>(address_); }
  void copy_to(std::span<std::byte> host) const override {
    if (!host.empty()) driver_.download(address_, host);
  }

 private:
  const CudaDriver& driver_ = CudaDriver::get();
  CudaDriver::Address address_;
};

}  // namespace

std::unique_ptr<Buffer> make_buffer(std::span<const std::byte> contents, Placement placement) {
  if (placement == Placement::kOnDevice) return std::make_unique<DeviceBuffer>(contents);
  return std::make_unique<HostBuffer>(contents, placement);
}

}  // namespace fluorite::test
