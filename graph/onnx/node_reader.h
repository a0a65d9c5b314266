#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <optional>
#include <string>

#include "graph/node.h"
#include "graph/onnx/functions.h"

namespace fluorite {

using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

// Empty for ONNX's own.
std::string canonical_domain(const std::string& domain);
std::optional<int> find_opset(const Opsets& imports, const std::string& domain);

// Those that the model imports, then those of domains that only its functions do.
Opsets all_opsets(const onnx::ModelProto& model);

// A node with only its name, operator and domain. `index` is its place in its own graph.
Node identify(const onnx::NodeProto& proto, size_t index);

bool is_supported(const Node& node);
// Throws one Error that lists all unsupported operators, unless each is in a branch of an If, which
// may yet prove dead.
void check_supported(const onnx::ModelProto& model, const Functions& functions,
                     const std::filesystem::path& path);

// Of any type but a graph.
Attribute read_attribute(const onnx::AttributeProto& proto, const Node& node,
                         const std::filesystem::path& path);

// Checks that the node's bodies have the inputs and outputs that its operator gives and takes.
void check_bodies(const Node& node);

// A Constant is data, like an initializer, and has no row in the operator table.
bool is_constant(const Node& node);
Tensor constant_value(const Node& node);

}  // namespace fluorite
