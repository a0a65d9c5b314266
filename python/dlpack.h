// Tensors of other libraries, on the host or a CUDA device.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "loader/model.h"

namespace fluorite::python {

namespace nb = nanobind;

// Describes a DLPack tensor, copying it if it is not dense and aligned. On CUDA it is ready on the
// default stream. Returns the owner of what `tensor` points to.
nb::object view_with_dlpack(nb::handle value, const loader::Model& model, DLTensor& tensor);

// An object with `__dlpack__`, for a tensor whose contents are complete.
nb::object export_with_dlpack(std::shared_ptr<void> memory, const DLTensor& tensor);

}  // namespace fluorite::python
