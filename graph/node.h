#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.h"

namespace onnx {
class NodeProto;
}

namespace fluorite {

// An index into a graph's values.
using ValueId = size_t;

// A tensor written out in the model.
struct Tensor {
  DType type;
  std::vector<int64_t> shape;
  Data data;
};

using Attribute = std::variant<int64_t, double, std::string, Tensor, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>>;

struct Node;

// A branch of an If, or the body of a Loop. Its values are numbered with the graph's. The members
// from `captures` on are set by shape inference.
struct Body {
  std::string name;  // Of the attribute.
  std::vector<ValueId> inputs;
  std::vector<Node> nodes;  // Producers first.
  std::vector<ValueId> outputs;

  // Stand-ins for the last inputs of its node. A body reads outer values only through these, so
  // a pass that ignores bodies still sees every use.
  std::vector<ValueId> captures;
  Dim condition;                    // A branch runs if it holds, and a loop while it does.
  std::vector<Assignment> updates;  // Of its node's symbols, each time that it ends.

  // As in Graph, for the runs that get here.
  std::vector<Guard> guards;
  Facts facts;
  int first_late_symbol = 0;
};

struct Node {
  Origin origin;
  std::string domain;  // Empty for ONNX's own operators.
  int opset = 0;       // The version of `domain` that the model imports.
  std::vector<std::optional<ValueId>> inputs, outputs;  // An optional one may be left out.
  std::map<std::string, Attribute, std::less<>> attributes;
  std::vector<Body> bodies;  // Of an If, then_branch first, or of a Loop.
  // The symbols that get their values here, and those that they start with. Types and guards may
  // mention them, so such a node is needed even if its results are not.
  std::vector<Assignment> symbols;

  // If it was made to do part of another node's work, that one as `describe` gives it.
  std::string part_of;
  // Of a composite operator: what ONNX makes its function body from.
  std::shared_ptr<const onnx::NodeProto> proto;
  // A composite operator that stands in a graph for export. No rule looks inside it.
  bool is_kept_whole = false;

  // Of one that is not left out.
  ValueId input(size_t k) const { return inputs.at(k).value(); }
  ValueId output(size_t k = 0) const { return outputs.at(k).value(); }
};

// The compiler's own operator: an Identity that names the elements of its input as `symbols`.
inline constexpr char kBind[] = "Bind";

// An If, a Loop, a Bind, or an operator that counts. The host has a part in these, and rules leave
// them alone.
inline bool is_control(const Node& node) { return !node.bodies.empty() || !node.symbols.empty(); }

// The subject of an Error: "node 'up1' (ConvTranspose, opset 17)".
std::string describe(const Node& node);

}  // namespace fluorite
