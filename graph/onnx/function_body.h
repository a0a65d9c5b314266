#pragma once

// The function bodies by which ONNX defines some of its operators.

#include <string>
#include <utility>
#include <vector>

#include "graph/import.h"
#include "graph/op_view.h"

namespace fluorite {

// In any opset, since the node's may not be known yet.
bool has_function_body(const Node& node);

// Domains and names.
std::vector<std::pair<std::string, std::string>> operators_with_function_bodies();

// The body for these attributes and input types. Its inputs and outputs are those that the node
// does not leave out, and the names of its other values start with `stem`. One from another domain
// may leave it to the model to import ONNX's own operators, in `opset`.
OnnxGraph import_function_body(const OpView& op, int opset, const std::string& stem);

// Such attributes go into the body, and are not among the node's own.
bool has_graph_attribute(const Node& node);

}  // namespace fluorite
