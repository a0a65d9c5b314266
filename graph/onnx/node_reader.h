#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <vector>

#include "graph/node.h"

namespace fluorite {

// The model's nodes, checked against their signatures but not yet connected to any values. A model
// with unsupported operators gets one Error that lists them all.
std::vector<Node> read_nodes(const onnx::ModelProto& model, const std::filesystem::path& path);

// The version of ONNX's own operators that the model imports, or the oldest supported one.
int standard_opset(const onnx::ModelProto& model);

// A Constant is data, like an initializer, and has no row in the operator table.
bool is_constant(const Node& node);
Tensor constant_value(const Node& node);

}  // namespace fluorite
