#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/fluorite.h"

namespace fluorite::loader {

// A dense tensor in host memory.
struct Tensor {
  DLDataType type;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;

  static Tensor zeros(DLDataType type, std::vector<int64_t> shape);
  // `source` is on the host, with any strides and alignment.
  static Tensor copy_of(const DLTensor& source);

  DLTensor view() const;
};

// NumPy's letter for a family of types: 'f' for floats. It has none for bfloat16.
std::optional<char> numpy_kind(DLDataType type);
std::optional<DLDataType> type_from_numpy(char kind, size_t element_bytes);

}  // namespace fluorite::loader
