#include "graph/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "graph/onnx/model_file.h"
#include "graph/onnx/node_reader.h"
#include "graph/onnx/schema.h"
#include "graph/onnx/tensor.h"
#include "graph/ops/training.h"
#include "ir/error.h"

namespace fluorite {
namespace {

// Before it, every initializer had to be listed as an input, so listing one meant nothing.
constexpr int kFirstIrVersionWithDefaults = 4;

std::string describe(const char* kind, const std::string& name) {
  return fmt::format("{} '{}'", kind, name);
}

DeclaredExtent read_extent(const onnx::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  const bool is_placeholder = dim.dim_param() == "?" || dim.dim_param() == "-1";
  return is_placeholder ? "" : dim.dim_param();
}

// Resolves names to values, in the model's order.
class Importer {
 public:
  explicit Importer(const std::filesystem::path& path)
      : path_(path), model_(read_model_file(path)) {}

  OnnxGraph run() && {
    const onnx::GraphProto& proto = model_.graph();
    std::vector<Node> nodes = read_nodes(model_, path_);
    graph_.name = proto.name();
    graph_.opset = standard_opset(model_);
    for (const auto& entry : model_.metadata_props()) {
      graph_.metadata.emplace_back(entry.key(), entry.value());
    }
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (!is_legacy_initializer(input.name())) add_input(input);
    }
    for (const onnx::TensorProto& initializer : proto.initializer()) add_initializer(initializer);
    if (!proto.sparse_initializer().empty()) {
      throw Error(describe("initializer", proto.sparse_initializer(0).values().name()),
                  {.cause = "sparse tensors are not supported", .remedy = "store it densely"});
    }
    for (Node& node : nodes) add_node(std::move(node));
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph_.outputs.push_back(find(output.name(), describe("output", output.name())));
    }
    if (graph_.outputs.empty()) {
      throw Error(describe_model(path_),
                  {.cause = "it has no outputs", .remedy = "list a value as the graph's output"});
    }
    return std::move(graph_);
  }

 private:
  ValueId define(const std::string& name, const std::string& subject) {
    if (!ids_.emplace(name, graph_.value_names.size()).second) {
      throw Error(subject, {.cause = fmt::format("the name '{}' is defined twice", name),
                            .remedy = "give each value a name of its own"});
    }
    graph_.value_names.push_back(name);
    return graph_.value_names.size() - 1;
  }

  ValueId find(const std::string& name, const std::string& subject) const {
    if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
    throw Error(subject,
                {.cause = fmt::format("no input, initializer or earlier node gives '{}'", name),
                 .remedy = "define it, and sort the nodes so that producers come first"});
  }

  bool is_legacy_initializer(const std::string& name) const {
    const auto has_name = [&](const onnx::TensorProto& tensor) { return tensor.name() == name; };
    return model_.ir_version() < kFirstIrVersionWithDefaults &&
           std::ranges::any_of(model_.graph().initializer(), has_name);
  }

  void add_input(const onnx::ValueInfoProto& proto) {
    const std::string subject = describe("input", proto.name());
    if (!proto.type().has_tensor_type()) {
      throw Error(subject, {.cause = "it is not a dense tensor",
                            .remedy = "pass sequences, maps and optionals as separate tensors"});
    }
    const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
    if (!type.has_shape()) {
      throw Error(subject,
                  {.cause = "its rank is not declared",
                   .remedy = "declare its shape, with a name for each extent that varies"});
    }
    DeclaredInput input{.value = define(proto.name(), subject),
                        .type = element_type(type.elem_type(), subject)};
    std::ranges::transform(type.shape().dim(), std::back_inserter(input.shape), read_extent);
    graph_.inputs.push_back(std::move(input));
  }

  void add_initializer(const onnx::TensorProto& proto) {
    const std::string subject = describe("initializer", proto.name());
    Tensor tensor = read_tensor(proto, path_, subject);
    // Inputs were defined first, so an input's id is also its position.
    const auto known = ids_.find(proto.name());
    if (known != ids_.end() && known->second < graph_.inputs.size()) {
      graph_.inputs[known->second].default_value = std::move(tensor);
    } else {
      graph_.constants.emplace(define(proto.name(), subject), std::move(tensor));
    }
  }

  void add_node(Node node) {
    const onnx::NodeProto& proto = model_.graph().node(static_cast<int>(node.origin.position));
    const std::string subject = describe(node);
    if (is_constant(node)) {
      graph_.constants.emplace(define(proto.output(0), subject), constant_value(node));
      return;
    }
    for (const std::string& name : proto.input()) {
      node.inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name, subject)));
    }
    for (const std::string& name : names_in_attributes(node))
      node.inputs.emplace_back(find(name, subject));
    for (const std::string& name : proto.output()) {
      node.outputs.push_back(name.empty() ? std::nullopt : std::optional(define(name, subject)));
    }
    graph_.nodes.push_back(std::move(node));
  }

  std::filesystem::path path_;
  onnx::ModelProto model_;
  OnnxGraph graph_;
  std::unordered_map<std::string, ValueId> ids_;
};

}  // namespace

OnnxGraph import_onnx(const std::filesystem::path& model) { return Importer(model).run(); }

}  // namespace fluorite
