#include "python/dlpack.h"

#include <nanobind/ndarray.h>

#include <vector>

#include "loader/error.h"
#include "loader/tensor.h"

namespace fluorite::python {
namespace {

constexpr int kLegacyDefaultStream = 1;  // As DLPack numbers streams.

struct Imported {
  nb::ndarray<nb::ro> original;
  loader::Tensor dense;
  std::shared_ptr<void> dense_on_device;
};

template <class T>
nb::capsule owner_of(std::unique_ptr<T> value) {
  nb::capsule owner(value.get(), [](void* owned) noexcept { delete static_cast<T*>(owned); });
  std::ignore = value.release();
  return owner;
}

nb::ndarray<nb::ro> import_tensor(nb::handle value) {
  const bool is_on_cuda = nb::int_(value.attr("__dlpack_device__")()[0]).equal(nb::int_(+kDLCUDA));
  if (nb::ndarray<nb::ro> array; !is_on_cuda && nb::try_cast(value, array)) return array;
  // Naming our stream makes the producer order it after the work that fills the tensor. On the
  // host, asking again raises the producer's reason for refusing.
  const nb::object stream = is_on_cuda ? nb::object(nb::int_(kLegacyDefaultStream)) : nb::none();
  return nb::cast<nb::ndarray<nb::ro>>(value.attr("__dlpack__")(nb::arg("stream") = stream));
}

DLTensor describe(const nb::ndarray<nb::ro>& array) {
  return {.data = const_cast<void*>(array.data()),
          .device = {static_cast<DLDeviceType>(array.device_type()), array.device_id()},
          .ndim = static_cast<int32_t>(array.ndim()),
          .dtype = {array.dtype().code, array.dtype().bits, array.dtype().lanes},
          .shape = const_cast<int64_t*>(array.shape_ptr()),
          .strides = const_cast<int64_t*>(array.stride_ptr())};
}

bool needs_copy(const DLTensor& tensor) {
  if (fluorite_tensor_bytes(&tensor) == 0) return false;
  int64_t dense = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; dense *= tensor.shape[axis--]) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense) return true;
  }
  return reinterpret_cast<uintptr_t>(tensor.data) % fluorite_element_bytes(tensor.dtype) != 0;
}

// Fetches all that lies between the tensor's lowest and highest elements, then picks them out.
loader::Tensor download_dense(const loader::Model& model, DLTensor tensor) {
  const int64_t element_bytes = fluorite_element_bytes(tensor.dtype);
  int64_t lowest = 0, end = element_bytes;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis] * element_bytes;
    (reach < 0 ? lowest : end) += reach;
  }
  std::vector<std::byte> span(end - lowest);
  loader::check(fluorite_device_copy(model.get(), span.data(),
                                     static_cast<char*>(tensor.data) + lowest, span.size()));
  tensor.data = span.data() - lowest;
  return loader::Tensor::copy_of(tensor);
}

}  // namespace

nb::object view_with_dlpack(nb::handle value, const loader::Model& model, DLTensor& tensor) {
  auto imported = std::make_unique<Imported>(import_tensor(value));
  tensor = describe(imported->original);

  // A tensor on any other device is left for the model to refuse.
  const DLDeviceType device = tensor.device.device_type;
  if (needs_copy(tensor) && (device == kDLCPU || device == kDLCUDAHost)) {
    imported->dense = loader::Tensor::copy_of(tensor);
    tensor = imported->dense.view();
  } else if (needs_copy(tensor) && device == model.description().device) {
    imported->dense_on_device = model.upload(download_dense(model, tensor).bytes);
    tensor.data = imported->dense_on_device.get();
    tensor.strides = nullptr;
  }
  return owner_of(std::move(imported));
}

nb::object export_with_dlpack(std::shared_ptr<void> memory, const DLTensor& tensor) {
  const std::vector<size_t> shape(tensor.shape, tensor.shape + tensor.ndim);
  const nb::capsule owner = owner_of(std::make_unique<std::shared_ptr<void>>(std::move(memory)));
  const nb::dlpack::dtype type{tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes};
  return nb::ndarray<nb::array_api>(tensor.data, shape.size(), shape.data(), owner, nullptr, type,
                                    tensor.device.device_type, tensor.device.device_id)
      .cast();
}

}  // namespace fluorite::python
