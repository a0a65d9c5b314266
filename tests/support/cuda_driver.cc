#include "support/cuda_driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace fluorite::test {
namespace {

constexpr char kDriverName[] = "libcuda.so.1";
constexpr int kDevice = 0;

// The arguments must have exactly the types that the driver declares.
template <class... Arguments>
int call(void* library, const char* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function))(arguments...);
}

template <class... Arguments>
void require(void* library, const char* function, Arguments... arguments) {
  if (const int error = call(library, function, arguments...)) {
    throw std::runtime_error(fmt::format("{} failed with CUDA error {}", function, error));
  }
}

bool has_device(void* library) {
  int count = 0;
  return call(library, "cuInit", 0u) == 0 && call(library, "cuDeviceGetCount", &count) == 0 &&
         count > 0;
}

// Models open the driver by name, and so get whichever library of that name is already loaded.
void* open_driver() {
  if (void* installed = dlopen(kDriverName, RTLD_NOW)) {
    if (has_device(installed)) return installed;
    dlclose(installed);
  }
  void* simulator = dlopen(FLUORITE_CUDASIM, RTLD_NOW);
  if (!simulator) throw std::runtime_error(fmt::format("no GPU, and no simulator: {}", dlerror()));
  if (dlopen(kDriverName, RTLD_NOW) != simulator) {
    throw std::runtime_error("a CUDA driver with no device will not unload: run under `cudasim`");
  }
  require(simulator, "cuInit", 0u);
  return simulator;
}

}  // namespace

const CudaDriver& CudaDriver::get() {
  static const CudaDriver driver;
  return driver;
}

CudaDriver::CudaDriver() : library_(open_driver()) {
  char name[256];
  require(library_, "cuDeviceGetName", name, int{sizeof name}, kDevice);
  device_name_ = name;
  fmt::print("CUDA tests run on {}: {}\n", is_simulator() ? "the simulator" : "a GPU", name);

  void* context;
  require(library_, "cuDevicePrimaryCtxRetain", &context, kDevice);
  require(library_, "cuCtxSetCurrent", context);
}

bool CudaDriver::is_simulator() const { return device_name_.ends_with("(cudasim)"); }

CudaDriver::Address CudaDriver::allocate(size_t bytes) const {
  Address address;
  require(library_, "cuMemAlloc_v2", &address, bytes);
  return address;
}

void CudaDriver::free(Address address) const noexcept { call(library_, "cuMemFree_v2", address); }

void CudaDriver::upload(std::span<const std::byte> from, Address to) const {
  require(library_, "cuMemcpyHtoD_v2", to, from.data(), from.size());
}

void CudaDriver::download(Address from, std::span<std::byte> to) const {
  require(library_, "cuMemcpyDtoH_v2", to.data(), from, to.size());
}

}  // namespace fluorite::test
