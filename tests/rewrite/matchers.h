#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "graph/rewrite/rewrite.h"

namespace fluorite {

// Graphs are in ONNX's text syntax: "name (inputs) => (outputs) <constants> { nodes }".
struct Setting {
  int opset = 20;
  std::optional<int64_t> replicas;
  bool is_for_export = false;
  double tolerance = 0;  // Relative to an output's largest element. Zero demands equal numbers.
  bool runs = true;      // Whether the interpreter can evaluate both graphs.
};

Graph read_graph(const std::string& text, int opset = 20);

// `rules` names, between spaces, the optional rules to run; "rewrite" stands for all.
Rewritten rewrite_with(const std::string& rules, const Graph& graph, const Setting& setting = {});

// Compares structure and constants, but not the order of nodes or the names of intermediates. Then
// evaluates the graph before and after, on seeded inputs of several sizes.
testing::Matcher<std::string> RewritesTo(const std::string& rules, const std::string& expected,
                                         const Setting& setting = {});

testing::Matcher<std::string> UnchangedBy(const std::string& rules, const Setting& setting = {});

}  // namespace fluorite
