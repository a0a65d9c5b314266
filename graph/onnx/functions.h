#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "graph/node.h"

namespace fluorite {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Of calls and bodies within each other. It keeps the compiler's own recursion shallow.
inline constexpr size_t kMaxNesting = 200;

// A model's local functions.
class Functions {
 public:
  // Throws if a function that the graph calls is recursive, or would inline to too many nodes.
  explicit Functions(const onnx::ModelProto& model);

  // Null unless the node is a call.
  const onnx::FunctionProto* find(const onnx::NodeProto& node) const;

 private:
  // Domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*> table_;
};

// Checks that the function has each input, output and attribute that the call names.
void check_call(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                const std::string& subject);

// The subject of an Error: "function 'local.Scale:fast'".
std::string describe(const onnx::FunctionProto& function);

}  // namespace fluorite
