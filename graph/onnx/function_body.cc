#include "graph/onnx/function_body.h"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <vector>

#include "graph/onnx/node_reader.h"
#include "graph/onnx/schema.h"

namespace fluorite {
namespace {

bool has_body(const onnx::OpSchema& schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

// The operators in a body mean what they did in the opset that it was written for.
int newest_up_to(int opset, const std::vector<int>& versions) {
  const auto after = std::ranges::upper_bound(versions, opset);
  return after == versions.begin() ? versions.front() : *std::prev(after);
}

onnx::NodeProto with_defaults(onnx::NodeProto call, const onnx::OpSchema& schema) {
  for (const auto& [name, attribute] : schema.attributes()) {
    const bool is_given =
        std::ranges::count(call.attribute(), name, &onnx::AttributeProto::name) > 0;
    if (!is_given && attribute.default_value.has_name())
      *call.add_attribute() = attribute.default_value;
  }
  return call;
}

// ONNX inlines an initializer by way of text, which fails unless its name is an identifier.
void make_initializers_nodes(onnx::GraphProto& graph) {
  NodeProtos nodes;
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    onnx::NodeProto& constant = *nodes.Add();
    constant.set_op_type("Constant");
    constant.add_output(tensor.name());
    *constant.add_attribute() = onnx::MakeAttribute("value", tensor);
  }
  nodes.MergeFrom(graph.node());
  graph.mutable_node()->Swap(&nodes);
  graph.clear_initializer();
}

std::vector<onnx::TypeProto> input_types(const OpView& op) {
  std::vector<onnx::TypeProto> types(op.input_count());
  for (size_t k = 0; k < types.size(); ++k) {
    if (!op.has_input(k)) continue;
    onnx::TypeProto::Tensor& type = *types[k].mutable_tensor_type();
    type.set_elem_type(element_code(op.input_type(k).element));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const Dim& extent : op.input_shape(k)) {
      onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
      if (const std::optional<int64_t> constant = extent.constant()) dim.set_dim_value(*constant);
    }
  }
  return types;
}

onnx::FunctionProto build_body(const OpView& op, const onnx::OpSchema& schema,
                               const onnx::NodeProto& call) {
  if (!has_body(schema))
    op.reject({"the operator is not supported in that opset", "import a newer opset"});
  if (schema.HasFunction()) {
    return *schema.GetFunction(newest_up_to(op.opset(), schema.function_opset_versions()));
  }
  onnx::FunctionProto body;
  std::string cause = "ONNX does not define it for these attributes and inputs";
  try {
    const onnx::FunctionBodyBuildContextImpl context(call, input_types(op));
    const int version =
        newest_up_to(op.opset(), schema.context_dependent_function_opset_versions());
    if (schema.BuildContextDependentFunction(context, body, version)) return body;
  } catch (const std::exception& error) {
    cause = error.what();
  }
  op.reject(
      {.cause = cause,
       .remedy =
           "make the node follow the operator's specification, and fix its weights' extents"});
}

// A body need not define these.
void drop_unnamed_outputs(onnx::NodeProto& call, onnx::FunctionProto& body) {
  for (int k = body.output_size(); k-- > 0;) {
    if (k < call.output_size() && !call.output(k).empty()) continue;
    body.mutable_output()->DeleteSubrange(k, 1);
    if (k < call.output_size()) call.mutable_output()->DeleteSubrange(k, 1);
  }
}

}  // namespace

bool has_function_body(const Node& node) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.origin.op_type, node.domain);
  return schema && has_body(*schema);
}

std::vector<std::pair<std::string, std::string>> operators_with_function_bodies() {
  std::vector<std::pair<std::string, std::string>> names;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
    if (has_body(schema)) names.emplace_back(schema.domain(), schema.Name());
  }
  return names;
}

OnnxGraph import_function_body(const OpView& op, int opset, const std::string& stem) {
  const Node& node = op.node();
  const onnx::OpSchema& schema =
      *onnx::OpSchemaRegistry::Schema(node.origin.op_type, node.opset, node.domain);
  onnx::NodeProto call = with_defaults(*node.proto, schema);
  call.set_name(stem);
  for (onnx::AttributeProto& attribute : *call.mutable_attribute()) {
    if (attribute.has_g()) make_initializers_nodes(*attribute.mutable_g());
  }
  // A local function's caller may have left out what the node names.
  for (int k = 0; k < call.input_size(); ++k) {
    call.set_input(k, op.has_input(k) ? "input " + std::to_string(k) : "");
  }
  onnx::FunctionProto body = build_body(op, schema, call);
  drop_unnamed_outputs(call, body);
  if (!find_opset(body.opset_import(), "")) body.add_opset_import()->set_version(opset);
  try {
    return import_call(call, body);
  } catch (const Error& error) {
    op.reject({.cause = std::string("its function body has a fault at ") + error.what(),
               .remedy = "let a graph attribute read only its own inputs and constants"});
  }
}

bool has_graph_attribute(const Node& node) {
  return node.proto && std::ranges::any_of(node.proto->attribute(), &onnx::AttributeProto::has_g);
}

}  // namespace fluorite
