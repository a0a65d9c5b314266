#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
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

// An 8-bit float, or a type of fewer bits.
bool is_narrow(DLDataType type);

// Of the types that NumPy leaves to ml_dtypes: bfloat16 and the narrow ones.
std::string ml_dtypes_name(DLDataType type);
std::optional<DLDataType> type_from_ml_dtypes(std::string_view name);

// NumPy's letter for one of its own types: 'f' for floats.
std::optional<char> numpy_kind(DLDataType type);
std::optional<DLDataType> type_from_numpy(char kind, size_t element_bytes);

}  // namespace fluorite::loader
