#include "graph/onnx/graph_writer.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "graph/body.h"
#include "graph/onnx/schema.h"
#include "graph/onnx/tensor.h"
#include "graph/unique_names.h"
#include "ir/error.h"

namespace fluorite {
namespace {

// A formula with more parts is recorded as unknown. Written out, its length may be exponential.
constexpr int kMaxFormulaParts = 64;

onnx::TensorProto tensor_proto(const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.set_data_type(element_code(tensor.type));
  proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
  proto.set_raw_data(raw_data(tensor));
  return proto;
}

// The types in which MakeAttribute takes each kind of attribute.
float for_onnx(double value) { return static_cast<float>(value); }
std::vector<float> for_onnx(const std::vector<double>& list) { return {list.begin(), list.end()}; }
onnx::TensorProto for_onnx(const Tensor& tensor) { return tensor_proto(tensor); }
auto for_onnx(const auto& value) { return value; }

class GraphWriter {
 public:
  GraphWriter(const Graph& graph, onnx::GraphProto& proto)
      : graph_(graph),
        proto_(proto),
        names_(graph.values.size()),
        is_defined_(graph.values.size()) {
    source_nodes_.Swap(proto.mutable_node());
    source_inputs_.Swap(proto.mutable_input());
    proto.clear_initializer();
    proto.clear_sparse_initializer();
    proto.clear_value_info();
    proto.clear_quantization_annotation();
  }

  void run() {
    // These get their names first.
    for (const Input& input : graph_.inputs) name(input.value);
    for (const ValueId output : graph_.outputs) name(output);
    write_inputs();
    write_nodes(graph_.nodes, graph_.outputs, proto_);
    for (size_t k = 0; k < graph_.outputs.size(); ++k) {
      const ValueId id = graph_.outputs[k];
      use(id, proto_);
      describe(id, graph_.values[id].type.shape, *proto_.mutable_output(static_cast<int>(k)));
    }
  }

 private:
  const std::string& name(ValueId id) {
    if (names_[id].empty()) names_[id] = value_names_.claim(graph_.values[id].name);
    return names_[id];
  }

  const std::string& define(ValueId id) {
    is_defined_[id] = true;
    return name(id);
  }

  // A constant is written where it is first used.
  const std::string& use(ValueId id, onnx::GraphProto& scope) {
    if (!is_defined_[id]) add_initializer(id, as_tensor(graph_.values[id]), scope);
    return name(id);
  }

  void add_initializer(ValueId id, const Tensor& tensor, onnx::GraphProto& scope) {
    onnx::TensorProto& proto = *scope.add_initializer() = tensor_proto(tensor);
    proto.set_name(define(id));
  }

  // Engines take equal names for equal extents, which a late symbol's are not from run to run of a
  // body.
  bool is_recordable(const Dim& extent, int& budget) const {
    for (const Term& term : extent.terms()) {
      for (const AtomPtr& atom : term.factors) {
        const bool is_late = atom->kind == Atom::Kind::kSymbol &&
                             graph_.bindings[atom->id].source == Binding::Source::kStatement;
        const auto recurse = [&](const Dim& arg) { return is_recordable(arg, budget); };
        if (is_late || --budget < 0 || !std::ranges::all_of(atom->args, recurse)) return false;
      }
    }
    return true;
  }

  void describe(ValueId id, const Shape& shape, onnx::ValueInfoProto& info) {
    info.set_name(name(id));
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(element_code(graph_.values[id].type.element));
    auto& dims = *type.mutable_shape()->mutable_dim();
    if (dims.size() != std::ssize(shape)) dims.Clear();
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      onnx::TensorShapeProto::Dimension& dim = axis < dims.size() ? dims[axis] : *dims.Add();
      dim.clear_value();
      if (const std::optional<int64_t> extent = shape[axis].constant()) {
        dim.set_dim_value(*extent);
      } else if (int budget = kMaxFormulaParts; is_recordable(shape[axis], budget)) {
        dim.set_dim_param(to_string(shape[axis]));
      }
    }
  }

  void write_inputs() {
    std::unordered_map<std::string, const onnx::ValueInfoProto*> declared;
    for (const onnx::ValueInfoProto& info : source_inputs_) declared[info.name()] = &info;
    for (const Input& input : graph_.inputs) {
      onnx::ValueInfoProto& info = *proto_.add_input() = *declared.at(define(input.value));
      describe(input.value, input.declared_shape, info);
      if (input.default_value) add_initializer(input.value, *input.default_value, proto_);
    }
  }

  void write_nodes(const std::vector<Node>& nodes, std::vector<ValueId> outputs,
                   onnx::GraphProto& scope) {
    std::ranges::sort(outputs);
    for (const Node& node : nodes) {
      write_node(node, scope);
      for (const std::optional<ValueId>& id : node.outputs) {
        if (!id || std::ranges::binary_search(outputs, *id)) continue;
        describe(*id, graph_.values[*id].type.shape, *scope.add_value_info());
      }
    }
  }

  // A function's nodes have the function's opset, but a graph has only one.
  void check_opset(const Node& node) const {
    if (!node.domain.empty() || is_unchanged_in(node, graph_.opset)) return;
    throw Error(
        fluorite::describe(node),
        {.cause = "the operator is different in the model's opset, " + std::to_string(graph_.opset),
         .remedy = "convert the model to the node's opset with onnx.version_converter"});
  }

  void write_node(const Node& node, onnx::GraphProto& scope) {
    check_opset(node);
    onnx::NodeProto& proto = *scope.add_node();
    proto.set_op_type(node.origin.op_type == kBind ? "Identity" : node.origin.op_type);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    copy_notes(node.origin, proto);
    const size_t own = node.bodies.empty() ? node.inputs.size() : own_input_count(node);
    for (size_t k = 0; k < own; ++k)
      proto.add_input(node.inputs[k] ? use(node.input(k), scope) : "");
    for (const auto& [key, attribute] : node.attributes) {
      const auto make = [&](const auto& value) {
        return onnx::MakeAttribute(key, for_onnx(value));
      };
      *proto.add_attribute() = std::visit(make, attribute);
    }
    for (const Body& body : node.bodies) {
      for (size_t k = 0; k < body.captures.size(); ++k) {
        names_[body.captures[k]] = use(node.input(own + k), scope);
        is_defined_[body.captures[k]] = true;
      }
      *proto.add_attribute() = onnx::MakeAttribute(body.name, body_proto(body));
    }
    for (const std::optional<ValueId>& id : node.outputs) proto.add_output(id ? define(*id) : "");
  }

  // Nodes without a name were given one, for messages, that starts with '#' unless it is inlined.
  void copy_notes(const Origin& origin, onnx::NodeProto& proto) {
    if (!origin.name.starts_with('#')) proto.set_name(node_names_.claim(origin.name));
    if (std::cmp_greater_equal(origin.position, source_nodes_.size())) return;
    const onnx::NodeProto& source = source_nodes_[static_cast<int>(origin.position)];
    if (source.op_type() != origin.op_type || source.name() != proto.name()) return;
    if (source.has_doc_string()) proto.set_doc_string(source.doc_string());
    *proto.mutable_metadata_props() = source.metadata_props();
  }

  onnx::GraphProto body_proto(const Body& body) {
    onnx::GraphProto proto;
    proto.set_name(body.name);
    for (const ValueId id : body.inputs) {
      define(id);
      describe(id, graph_.values[id].type.shape, *proto.add_input());
    }
    write_nodes(body.nodes, body.outputs, proto);
    // Each output must be the result of one of the body's own nodes.
    std::set<std::optional<ValueId>> unclaimed;
    for (const Node& node : body.nodes) unclaimed.insert(node.outputs.begin(), node.outputs.end());
    for (const ValueId id : body.outputs) {
      onnx::ValueInfoProto& info = *proto.add_output();
      describe(id, graph_.values[id].type.shape, info);
      if (unclaimed.erase(id) > 0) continue;
      onnx::NodeProto& copy = *proto.add_node();
      copy.set_op_type("Identity");
      copy.add_input(use(id, proto));
      info.set_name(value_names_.claim(name(id)));
      copy.add_output(info.name());
    }
    return proto;
  }

  const Graph& graph_;
  onnx::GraphProto& proto_;
  google::protobuf::RepeatedPtrField<onnx::NodeProto> source_nodes_;
  google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> source_inputs_;
  std::vector<std::string> names_;  // By ValueId.
  std::vector<bool> is_defined_;    // By ValueId.
  UniqueNames value_names_, node_names_;
};

}  // namespace

void rewrite_graph_proto(const Graph& graph, onnx::GraphProto& proto) {
  GraphWriter(graph, proto).run();
}

}  // namespace fluorite
