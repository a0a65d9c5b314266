#include "graph/onnx/node_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "graph/onnx/model_file.h"
#include "graph/onnx/schema.h"
#include "graph/onnx/tensor.h"
#include "graph/op_def.h"
#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

Node identify(const onnx::NodeProto& proto, size_t position) {
  std::string name = proto.name();
  if (name.empty()) {
    name = fmt::format("#{} -> {}", position, proto.output().empty() ? "nothing" : proto.output(0));
  }
  return {.origin = {.position = position, .name = name, .op_type = proto.op_type()},
          .domain = canonical_domain(proto.domain())};
}

// Operator -> the names of the nodes that use it.
using Uses = std::map<std::string, std::vector<std::string>>;

void collect_unsupported(const onnx::GraphProto& graph, Uses& unsupported) {
  for (int position = 0; position < graph.node_size(); ++position) {
    const Node node = identify(graph.node(position), position);
    if (!is_constant(node) && !find_operator(node)) {
      const std::string prefix = node.domain.empty() ? "" : node.domain + ".";
      unsupported[prefix + node.origin.op_type].push_back(node.origin.name);
    }
    for (const onnx::AttributeProto& attribute : graph.node(position).attribute()) {
      if (attribute.has_g()) collect_unsupported(attribute.g(), unsupported);
    }
  }
}

void check_supported(const onnx::GraphProto& graph, const fs::path& path) {
  Uses unsupported;
  collect_unsupported(graph, unsupported);
  if (unsupported.empty()) return;
  std::string cause = "it uses operators that are not supported:";
  for (const auto& [op_type, nodes] : unsupported) {
    const std::string count =
        nodes.size() == 1 ? "1 node," : fmt::format("{} nodes, such as", nodes.size());
    cause += fmt::format("\n            {} ({} '{}')", op_type, count, nodes.front());
  }
  throw Error(describe_model(path),
              {.cause = cause,
               .remedy = "express them with the operators in docs/operators.md, or cut them out "
                         "of the model with onnx.utils.extract_model"});
}

int imported_opset(const onnx::ModelProto& model, const Node& node) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (canonical_domain(opset.domain()) != node.domain) continue;
    return static_cast<int>(std::clamp<int64_t>(opset.version(), 0, INT32_MAX));
  }
  throw Error(describe(node), {.cause = "the model imports no opset for the operator's domain",
                               .remedy = "add one to opset_import; a download may be incomplete"});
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
                   .remedy = "give it as numbers, text or a dense tensor"});
  }
}

template <typename T>
Tensor make_tensor(DType type, std::vector<int64_t> shape, const std::vector<T>& elements) {
  std::vector<std::byte> bytes;
  for (const T element : elements) append_number(bytes, type, element);
  return {type, std::move(shape), std::make_shared<const std::vector<std::byte>>(std::move(bytes))};
}

}  // namespace

std::vector<Node> read_nodes(const onnx::ModelProto& model, const fs::path& path) {
  check_supported(model.graph(), path);
  std::vector<Node> nodes;
  for (const onnx::NodeProto& proto : model.graph().node()) {
    Node node = identify(proto, nodes.size());
    node.opset = imported_opset(model, node);
    check_signature(proto, node);
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      node.attributes.emplace(attribute.name(), read_attribute(attribute, node, path));
    }
    nodes.push_back(std::move(node));
  }
  return nodes;
}

int standard_opset(const onnx::ModelProto& model) {
  const auto is_standard = [](const auto& opset) {
    return canonical_domain(opset.domain()).empty();
  };
  return std::ranges::any_of(model.opset_import(), is_standard) ? imported_opset(model, {})
                                                                : kOldestOpset;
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
