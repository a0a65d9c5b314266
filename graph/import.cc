#include "graph/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "graph/onnx/model_file.h"
#include "graph/onnx/node_reader.h"
#include "graph/onnx/schema.h"
#include "graph/onnx/scope.h"
#include "graph/onnx/tensor.h"
#include "graph/ops/training.h"
#include "graph/structure/composite.h"
#include "graph/structure/prune.h"
#include "ir/error.h"

namespace fluorite {
namespace {

// Before it, every initializer had to be listed as an input, so listing one meant nothing.
constexpr int kFirstIrVersionWithDefaults = 4;

std::string subject_of(const char* kind, const std::string& name) {
  return fmt::format("{} '{}'", kind, name);
}

DeclaredExtent read_extent(const onnx::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  const bool is_placeholder = dim.dim_param() == "?" || dim.dim_param() == "-1";
  return is_placeholder ? "" : dim.dim_param();
}

bool has_initializer(const onnx::GraphProto& graph, const std::string& name) {
  return std::ranges::find(graph.initializer(), name, &onnx::TensorProto::name) !=
         graph.initializer().end();
}

// The node as its schema should see it, with a function's arguments in place of references.
onnx::NodeProto with_attributes(onnx::NodeProto node, const Scope::Arguments& attributes) {
  node.clear_attribute();
  for (const auto& [name, argument] : attributes) {
    onnx::AttributeProto& copy = *node.add_attribute() = *argument.proto;
    copy.set_name(name);
  }
  return node;
}

// Resolves names to values, in the model's order, and inlines each call as it is met.
class Importer {
 public:
  Importer(std::filesystem::path path, onnx::ModelProto model)
      : path_(std::move(path)), model_(std::move(model)), functions_(model_) {}

  OnnxGraph run() && {
    check_supported(model_, functions_, path_);
    const onnx::GraphProto& proto = model_.graph();
    graph_.name = proto.name();
    graph_.opset = find_opset(all_opsets(model_), "").value_or(kOldestOpset);
    for (const auto& entry : model_.metadata_props()) {
      graph_.metadata.emplace_back(entry.key(), entry.value());
    }
    Scope scope(model_.opset_import());
    const bool has_defaults = model_.ir_version() >= kFirstIrVersionWithDefaults;
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (has_defaults || !has_initializer(proto, input.name())) add_input(input, scope);
    }
    graph_.outputs = add_graph(proto, scope, graph_.nodes);

    if (graph_.outputs.empty()) {
      throw Error(describe_model(path_),
                  {.cause = "it has no outputs", .remedy = "list a value as the graph's output"});
    }
    prune(graph_, calls_, checked_);
    return std::move(graph_);
  }

  OnnxGraph run(const onnx::NodeProto& proto, const onnx::FunctionProto& function) && {
    graph_.opset = find_opset(function.opset_import(), "").value_or(kOldestOpset);
    Scope scope(function.opset_import());
    Node call = identify(proto, 0);
    for (const std::string& name : proto.input()) {
      call.inputs.emplace_back();
      if (name.empty()) continue;
      call.inputs.back() = graph_.inputs.emplace_back(define(name, scope, name)).value;
    }
    add_call(proto, call, function, proto.name(), scope, graph_.nodes);
    for (const std::string& name : proto.output()) {
      if (!name.empty()) graph_.outputs.push_back(scope.find(name, name).value());
    }
    prune(graph_, {}, {});
    return std::move(graph_);
  }

 private:
  ValueId define(const std::string& name, Scope& scope, const std::string& subject) {
    scope.define(name, graph_.value_names.size(), subject);
    graph_.value_names.push_back(scope.prefix() + name);
    return graph_.value_names.size() - 1;
  }

  void record(std::string_view rule, const Origin& origin) {
    graph_.firings.push_back({rule, {origin}});
  }

  void add_input(const onnx::ValueInfoProto& proto, Scope& scope) {
    const std::string subject = subject_of("input", proto.name());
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
    DeclaredInput input{.value = define(proto.name(), scope, subject),
                        .type = element_type(type.elem_type(), subject)};
    std::ranges::transform(type.shape().dim(), std::back_inserter(input.shape), read_extent);
    graph_.inputs.push_back(std::move(input));
  }

  // All but the inputs. Gives the outputs.
  std::vector<ValueId> add_graph(const onnx::GraphProto& proto, Scope& scope,
                                 std::vector<Node>& nodes) {
    for (const auto& dense : proto.initializer()) add_initializer(dense.name(), dense, scope);
    for (const auto& sparse : proto.sparse_initializer()) {
      add_initializer(sparse.values().name(), sparse, scope);
      record("densify_sparse", {next_position_, sparse.values().name(), "Constant"});
    }
    add_nodes(proto.node(), scope, nodes);
    std::vector<ValueId> outputs;
    for (const onnx::ValueInfoProto& output : proto.output()) {
      const std::string subject = subject_of("output", scope.prefix() + output.name());
      const std::optional<ValueId> id = scope.find(output.name(), subject);
      if (!id) throw Error(subject, {"it is an input that the call leaves out", "pass that input"});
      outputs.push_back(*id);
    }
    return outputs;
  }

  template <typename Proto>
  void add_initializer(const std::string& name, const Proto& proto, Scope& scope) {
    const std::string subject = subject_of("initializer", name);
    const auto read = [&] { return read_tensor(proto, path_, subject); };
    // Inputs were defined first, so an input's id is also its position.
    const bool may_be_input = scope.depth() == 0 && scope.defines(name);
    const ValueId id = may_be_input ? scope.find(name, subject).value_or(0) : SIZE_MAX;
    if (id < graph_.inputs.size()) {
      graph_.inputs[id].default_value = read();
    } else {
      add_constant(name, &proto, read, scope, subject);
    }
  }

  // However often a function is called, each of its constants is kept once.
  void add_constant(const std::string& name, const void* proto, const std::function<Tensor()>& read,
                    Scope& scope, const std::string& subject) {
    if (const auto known = constants_.find(proto); known != constants_.end()) {
      return scope.define(name, known->second, subject);
    }
    const ValueId id = constants_[proto] = define(name, scope, subject);
    graph_.constants.emplace(id, read());
  }

  void add_nodes(const NodeProtos& protos, Scope& scope, std::vector<Node>& nodes) {
    for (int index = 0; index < protos.size(); ++index) {
      const onnx::NodeProto& proto = protos[index];
      Node node = identify(proto, index);
      node.origin = {next_position_++, scope.prefix() + node.origin.name, proto.op_type()};
      check_growth(node, scope);
      for (const std::string& name : proto.input()) {
        node.inputs.push_back(name.empty() ? std::nullopt : scope.find(name, describe(node)));
      }
      if (const onnx::FunctionProto* function = functions_.find(proto)) {
        const std::string name =
            proto.name().empty() ? fmt::format("{}_{}", proto.op_type(), index) : proto.name();
        add_call(proto, node, *function, name, scope, nodes);
      } else {
        add_operator(proto, std::move(node), scope, nodes);
      }
    }
  }

  // Functions has counted each graph once, but a function may use one that it is given many times.
  void check_growth(const Node& node, const Scope& scope) {
    if (!scope.prefix().empty()) ++inlined_count_;
    if (inlined_count_ <= kMaxAddedNodes && scope.depth() <= kMaxNesting) return;
    throw Error(
        describe(node),
        {.cause = fmt::format("the calls around it inline to more than {} nodes or {} levels",
                              kMaxAddedNodes, kMaxNesting),
         .remedy = "write the repetition as a Loop"});
  }

  void add_operator(const onnx::NodeProto& proto, Node node, Scope& scope,
                    std::vector<Node>& nodes) {
    const Scope::Arguments attributes = scope.attributes_of(proto);
    node.opset = scope.opset_for(node);
    if (is_supported(node)) {
      check_signature(scope.prefix().empty() ? proto : with_attributes(proto, attributes), node);
      if (find_composite(node)) {
        node.proto = std::make_shared<const onnx::NodeProto>(with_attributes(proto, attributes));
      }
      if (is_constant(node)) return add_constant_node(proto, std::move(node), attributes, scope);
      add_attributes(node, attributes, scope);
      for (const std::string& name : names_in_attributes(node)) {
        node.inputs.push_back(scope.find(name, describe(node)));
      }
    }
    for (const std::string& name : proto.output()) {
      node.outputs.push_back(name.empty() ? std::nullopt
                                          : std::optional(define(name, scope, describe(node))));
    }
    check_bodies(node);
    if (scope.depth() == 0 && node.bodies.empty()) checked_.insert(node.origin.position);
    nodes.push_back(std::move(node));
  }

  void add_constant_node(const onnx::NodeProto& proto, Node node,
                         const Scope::Arguments& attributes, Scope& scope) {
    const auto read = [&] {
      add_attributes(node, attributes, scope);
      if (attributes.contains("sparse_value")) record("densify_sparse", node.origin);
      return constant_value(node);
    };
    const void* source = attributes.size() == 1 ? attributes.begin()->second.proto : nullptr;
    add_constant(proto.output(0), source, read, scope, describe(node));
  }

  void add_attributes(Node& node, const Scope::Arguments& attributes, const Scope& scope) {
    // In reverse, 'then_branch' comes before 'else_branch'.
    for (const auto& [name, argument] : std::views::reverse(attributes)) {
      // An empty Optional declares a type that nothing needs.
      if (argument.proto->type() == onnx::AttributeProto::TYPE_PROTO) continue;
      if (argument.proto->type() != onnx::AttributeProto::GRAPH) {
        node.attributes.emplace(name, read_attribute(*argument.proto, node, path_));
        continue;
      }
      if (node.proto) continue;  // The graph becomes part of a function body.
      if (argument.scope != &scope) record("bind_graph_attribute", node.origin);
      node.bodies.push_back(
          read_body(name, argument.proto->g(), Scope::of_body(*argument.scope, scope)));
    }
  }

  Body read_body(const std::string& name, const onnx::GraphProto& proto, Scope scope) {
    Body body{.name = name};
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (has_initializer(proto, input.name())) continue;
      const ValueId id = define(input.name(), scope, subject_of("input", input.name()));
      body.inputs.push_back(id);
      const onnx::TypeProto::Tensor& type = input.type().tensor_type();
      if (type.has_shape()) graph_.declared_ranks[id] = type.shape().dim_size();
    }
    body.outputs = add_graph(proto, scope, body.nodes);
    return body;
  }

  void add_call(const onnx::NodeProto& proto, const Node& call, const onnx::FunctionProto& function,
                const std::string& name, Scope& caller, std::vector<Node>& nodes) {
    const std::string subject = fmt::format("node '{}' ({})", call.origin.name, describe(function));
    check_call(proto, function, subject);
    record("inline_function", call.origin);

    Scope scope =
        Scope::of_call(caller, name, function.opset_import(), caller.attributes_of(proto));
    for (const auto& fallback : function.attribute_proto()) scope.add_default(fallback);
    for (int k = 0; k < function.input_size(); ++k) {
      scope.define(function.input(k), k < proto.input_size() ? call.inputs[k] : std::nullopt,
                   subject);
    }
    const ValueId first_own = graph_.value_names.size();
    add_nodes(function.node(), scope, nodes);

    InlinedCall& inlined = calls_.emplace_back(call.origin);
    for (int k = 0; k < function.output_size(); ++k) {
      const std::optional<ValueId> result = scope.find(function.output(k), subject);
      if (result && *result >= first_own) inlined.results.push_back(*result);
      if (k >= proto.output_size() || proto.output(k).empty()) continue;
      // A value of its own, under the caller's name.
      nodes.push_back({.origin = {next_position_++, call.origin.name, "Identity"},
                       .opset = graph_.opset,
                       .inputs = {result},
                       .outputs = {define(proto.output(k), caller, subject)}});
    }
  }

  std::filesystem::path path_;
  onnx::ModelProto model_;
  Functions functions_;
  OnnxGraph graph_;
  std::map<const void*, ValueId> constants_;  // By the proto that holds the value.
  std::vector<InlinedCall> calls_;
  std::set<size_t> checked_;  // The positions of the graph's own operators.
  size_t next_position_ = 0, inlined_count_ = 0;
};

}  // namespace

OnnxGraph import_onnx(const std::filesystem::path& model) {
  return Importer(model, read_model_file(model)).run();
}

OnnxGraph import_call(const onnx::NodeProto& call, const onnx::FunctionProto& function) {
  return Importer({}, {}).run(call, function);
}

}  // namespace fluorite
