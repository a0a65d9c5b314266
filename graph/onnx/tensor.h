#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <string>

#include "graph/node.h"

namespace fluorite {

// Decodes any of ONNX's encodings. External data must lie in the folder of `model`. Errors are
// about `subject`.
Tensor read_tensor(const onnx::TensorProto& proto, const std::filesystem::path& model,
                   const std::string& subject);

// The same, with zeros wherever the sparse tensor has no value.
Tensor read_tensor(const onnx::SparseTensorProto& proto, const std::filesystem::path& model,
                   const std::string& subject);

// As a TensorProto holds it.
std::string raw_data(const Tensor& tensor);

}  // namespace fluorite
