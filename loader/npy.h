// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "loader/tensor.h"

namespace fluorite::loader {

// Takes C or Fortran order, and either byte order.
Tensor read_npy(const std::filesystem::path& path);

// `tensor` is dense and on the host.
void write_npy(const std::filesystem::path& path, const DLTensor& tensor);

}  // namespace fluorite::loader
