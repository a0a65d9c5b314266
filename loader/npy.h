// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "loader/tensor.h"

namespace fluorite::loader {

// Takes C or Fortran order, and either byte order.
// NumPy saves the types of ml_dtypes as opaque bytes, which are taken to be of the `wanted` type.
Tensor read_npy(const std::filesystem::path& path, DLDataType wanted = {});

// `tensor` is dense and on the host.
void write_npy(const std::filesystem::path& path, const DLTensor& tensor);

}  // namespace fluorite::loader
