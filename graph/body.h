#pragma once

#include "graph/graph.h"

namespace fluorite {

// While it lives, the graph's nodes, outputs, guards and facts are those of the body, and the body
// holds the graph's. So a pass written for graphs serves for bodies too.
class BodyScope {
 public:
  BodyScope(Graph& graph, Body& body) : graph_(graph), body_(body) { trade(); }
  ~BodyScope() { trade(); }
  BodyScope(const BodyScope&) = delete;
  BodyScope& operator=(const BodyScope&) = delete;

 private:
  void trade();

  Graph& graph_;
  Body& body_;
};

// Of a node with bodies: how many of its inputs are ONNX's, and come before the captured ones.
size_t own_input_count(const Node& node);

// Makes an input of the node out of each outer value that its bodies read, and has them read a
// stand-in instead.
void capture_outer_values(Graph& graph, Node& node);

void drop_unused_captures(Node& node);

}  // namespace fluorite
