#pragma once

// What ONNX's specification says, without ONNX's headers, which are slow to compile.

#include <string>

#include "graph/graph.h"

namespace onnx {
class NodeProto;
}

namespace fluorite {

inline constexpr int kOldestOpset = 7;

// The type for a TensorProto.DataType. An unsupported one is an Error about `subject`.
DType element_type(int64_t code, const std::string& subject);
int element_code(DType type);

// Checks the opset, the number of inputs and outputs, and the attributes of `proto`, which is being
// read into `node`.
void check_signature(const onnx::NodeProto& proto, const Node& node);

// Whether the node's operator has the same definition in another opset as in its own.
bool is_unchanged_in(const Node& node, int opset);

// Checks the element types of the node's inputs.
void check_input_types(const Graph& graph, const Node& node);
// Few operators can give a narrow type, whatever their attributes ask for.
void check_narrow_result(const Node& node, size_t output, DType type);

}  // namespace fluorite
