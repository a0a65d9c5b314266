#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/onnx/node_reader.h"

namespace fluorite {

// What names mean in one graph, or in one call of a function.
class Scope {
 public:
  // An attribute, and the scope in which it was written. A graph captures from that scope.
  struct Argument {
    const onnx::AttributeProto* proto = nullptr;
    const Scope* scope = nullptr;
  };
  using Arguments = std::map<std::string, Argument>;

  // A model's graph.
  explicit Scope(const Opsets& opsets) : opsets_{&opsets} {}
  // A graph that was written in `outer`, as an attribute of a node in `user`.
  static Scope of_body(const Scope& outer, const Scope& user);
  // A function, which sees nothing of its caller but `arguments`.
  static Scope of_call(const Scope& caller, const std::string& name, const Opsets& opsets,
                       Arguments arguments);

  // Goes before the names of nodes and values, to tell calls apart: "Block_3/Scale_0/".
  const std::string& prefix() const { return prefix_; }
  size_t depth() const { return depth_; }
  int opset_for(const Node& node) const;

  // Nothing stands for an optional input that a call leaves out. Errors are about `subject`.
  void define(const std::string& name, std::optional<ValueId> id, const std::string& subject);
  std::optional<ValueId> find(const std::string& name, const std::string& subject) const;
  bool defines(const std::string& name) const { return ids_.contains(name); }

  // The node's attributes, each reference replaced by the function's argument, or dropped if the
  // call gave none.
  Arguments attributes_of(const onnx::NodeProto& node) const;
  // An attribute's value for calls that do not give it.
  void add_default(const onnx::AttributeProto& attribute);

 private:
  const Scope* outer_ = nullptr;
  std::string prefix_;
  size_t depth_ = 0;
  std::vector<const Opsets*> opsets_;  // A function's own, then the model's.
  Arguments arguments_;
  std::unordered_map<std::string, std::optional<ValueId>> ids_;
};

}  // namespace fluorite
