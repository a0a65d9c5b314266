#include "graph/onnx/node_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "graph/onnx/model_file.h"
#include "graph/onnx/tensor.h"
#include "graph/op_def.h"
#include "graph/structure/composite.h"
#include "graph/structure/operators.h"
#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

// Finds the unsupported operators in a graph, its bodies and the functions that they call.
class Survey {
 public:
  explicit Survey(const Functions& functions) : functions_(functions) {}

  void visit(const NodeProtos& nodes, bool in_branch) {
    for (int index = 0; index < nodes.size(); ++index) {
      const Node node = identify(nodes[index], index);
      const onnx::FunctionProto* callee = functions_.find(nodes[index]);
      if (callee && visited_.emplace(callee, in_branch).second) visit(callee->node(), in_branch);
      if (!callee && !is_supported(node)) {
        const std::string prefix = node.domain.empty() ? "" : node.domain + ".";
        unsupported_[prefix + node.origin.op_type].insert(node.origin);
        is_fatal_ |= !in_branch;
      }
      for (const onnx::AttributeProto& attribute : nodes[index].attribute()) {
        visit(attribute.g().node(), in_branch || node.origin.op_type == "If");
      }
    }
  }

  bool is_fatal() const { return is_fatal_; }

  std::string listing() const {
    std::string text;
    for (const auto& [op_type, nodes] : unsupported_) {
      const std::string count =
          nodes.size() == 1 ? "1 node," : fmt::format("{} nodes, such as", nodes.size());
      text += fmt::format("\n            {} ({} '{}')", op_type, count, nodes.begin()->name);
    }
    return text;
  }

 private:
  const Functions& functions_;
  std::set<std::pair<const onnx::FunctionProto*, bool>> visited_;
  std::map<std::string, std::set<Origin>> unsupported_;  // By operator.
  bool is_fatal_ = false;
};

template <typename T>
Tensor make_tensor(DType type, std::vector<int64_t> shape, const std::vector<T>& elements) {
  std::vector<std::byte> bytes;
  for (const T element : elements) append_number(bytes, type, element);
  return {type, std::move(shape), std::make_shared<const std::vector<std::byte>>(std::move(bytes))};
}

}  // namespace

std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::optional<int> find_opset(const Opsets& imports, const std::string& domain) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (canonical_domain(opset.domain()) != domain) continue;
    return static_cast<int>(std::clamp<int64_t>(opset.version(), 0, INT32_MAX));
  }
  return std::nullopt;
}

Opsets all_opsets(const onnx::ModelProto& model) {
  Opsets all = model.opset_import();
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const onnx::OperatorSetIdProto& opset : function.opset_import()) {
      if (!find_opset(all, canonical_domain(opset.domain()))) *all.Add() = opset;
    }
  }
  return all;
}

Node identify(const onnx::NodeProto& proto, size_t index) {
  std::string name = proto.name();
  if (name.empty()) {
    name = fmt::format("#{} -> {}", index, proto.output().empty() ? "nothing" : proto.output(0));
  }
  return {.origin = {.position = index, .name = name, .op_type = proto.op_type()},
          .domain = canonical_domain(proto.domain())};
}

bool is_supported(const Node& node) {
  return is_constant(node) || find_operator(node) || find_structure(node) || find_composite(node);
}

void check_supported(const onnx::ModelProto& model, const Functions& functions,
                     const fs::path& path) {
  Survey survey(functions);
  survey.visit(model.graph().node(), /*in_branch=*/false);
  if (!survey.is_fatal()) return;
  throw Error(describe_model(path),
              {.cause = "it uses operators that are not supported:" + survey.listing(),
               .remedy = "express them with the operators in docs/operators.md, or cut them out "
                         "of the model with onnx.utils.extract_model"});
}

Attribute read_attribute(const onnx::AttributeProto& proto, const Node& node,
                         const fs::path& path) {
  using Proto = onnx::AttributeProto;
  switch (proto.type()) {
    case Proto::INT:
      return proto.i();
    case Proto::FLOAT:
      return double{proto.f()};
    case Proto::STRING:
      return proto.s();
    case Proto::TENSOR:
      return read_tensor(proto.t(), path, describe(node));
    case Proto::SPARSE_TENSOR:
      return read_tensor(proto.sparse_tensor(), path, describe(node));
    case Proto::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case Proto::FLOATS:
      return std::vector<double>(proto.floats().begin(), proto.floats().end());
    case Proto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    default:
      throw Error(describe(node),
                  {.cause = fmt::format("its attribute '{}' has the unsupported type {}",
                                        proto.name(), Proto::AttributeType_Name(proto.type())),
                   .remedy = "give it as numbers, text or a tensor"});
  }
}

void check_bodies(const Node& node) {
  const bool is_if = node.origin.op_type == "If", is_loop = node.origin.op_type == "Loop";
  const bool has_lengths = node.origin.op_type == "Scan" && node.opset < kFirstScanWithoutBatch;
  const size_t inputs = is_if ? 0 : node.inputs.size() - (has_lengths ? 1 : 0);
  // A Loop's body gives the condition first. The Loop need not name all that follows.
  const size_t outputs =
      is_loop ? std::max(node.outputs.size() + 1, inputs - 1) : node.outputs.size();
  for (const Body& body : node.bodies) {
    const bool has_outputs =
        is_loop ? body.outputs.size() >= outputs : body.outputs.size() == outputs;
    if (body.inputs.size() == inputs && has_outputs) continue;
    throw Error(
        describe(node),
        {.cause = fmt::format("its '{}' has {} inputs and {} outputs, but needs {} and {}",
                              body.name, body.inputs.size(), body.outputs.size(), inputs, outputs),
         .remedy = "make the node follow the operator's specification"});
  }
}

bool is_constant(const Node& node) {
  return node.domain.empty() && node.origin.op_type == "Constant";
}

Tensor constant_value(const Node& node) {
  if (node.attributes.size() == 1) {
    const Attribute* value = &node.attributes.begin()->second;
    if (const auto* tensor = std::get_if<Tensor>(value)) return *tensor;
    if (const auto* one = std::get_if<int64_t>(value))
      return make_tensor<int64_t>(kInt64, {}, {*one});
    if (const auto* one = std::get_if<double>(value))
      return make_tensor<double>(kFloat32, {}, {*one});
    if (const auto* list = std::get_if<std::vector<int64_t>>(value)) {
      return make_tensor(kInt64, {std::ssize(*list)}, *list);
    }
    if (const auto* list = std::get_if<std::vector<double>>(value)) {
      return make_tensor(kFloat32, {std::ssize(*list)}, *list);
    }
  }
  throw Error(describe(node), {.cause = "it does not have exactly one numeric value",
                               .remedy = "give it one 'value' attribute, which is not text"});
}

}  // namespace fluorite
