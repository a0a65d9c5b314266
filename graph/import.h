#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "graph/firing.h"
#include "graph/node.h"

namespace onnx {
class FunctionProto;
}

namespace fluorite {

// A number or a symbol's name. An empty name is a symbol that no other axis shares.
using DeclaredExtent = std::variant<int64_t, std::string>;

struct DeclaredInput {
  ValueId value = 0;
  DType type;
  std::vector<DeclaredExtent> shape;
  std::optional<Tensor> default_value;
};

// How many nodes inlining may add to a model, and unrolling too.
inline constexpr size_t kMaxAddedNodes = 100'000;

// A well-formed model with its functions inlined, of which only the inputs and constants have
// types. Bodies read outer values directly.
struct OnnxGraph {
  std::string name;
  std::vector<std::pair<std::string, std::string>> metadata;
  int opset = 0;                         // Of ONNX's own operators.
  std::vector<std::string> value_names;  // By ValueId.
  std::vector<DeclaredInput> inputs;
  std::map<ValueId, Tensor> constants;  // Initializers and Constant nodes.
  std::vector<Node> nodes;              // Producers first.
  std::vector<ValueId> outputs;
  bool splits_sequence_outputs = false;  // Into their tensors. Otherwise they are refused.
  bool keeps_composites_whole = false;   // For export. The graph can then not be lowered.

  std::map<ValueId, size_t> declared_ranks;  // Of those inputs of bodies that have one.
  std::vector<Firing> firings;
};

// Reads a .onnxtxt file, or a .onnx file and its external data.
OnnxGraph import_onnx(const std::filesystem::path& model);

// A graph of one call, inlined. Its inputs have no types.
OnnxGraph import_call(const onnx::NodeProto& call, const onnx::FunctionProto& function);

}  // namespace fluorite
