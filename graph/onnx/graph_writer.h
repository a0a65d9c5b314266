#pragma once

#include <onnx/onnx_pb.h>

#include "graph/graph.h"

namespace fluorite {

// Puts the nodes, constants and types of `graph` in the place of those of `proto`, which it was
// read from. Documentation and metadata stay, those of unchanged nodes too.
void rewrite_graph_proto(const Graph& graph, onnx::GraphProto& proto);

}  // namespace fluorite
