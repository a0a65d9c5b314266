#include "graph/export.h"

#include <algorithm>
#include <set>

#include "graph/onnx/graph_writer.h"
#include "graph/onnx/model_file.h"
#include "graph/onnx/node_reader.h"
#include "ir/error.h"

namespace fluorite {
namespace {

// Before it, an initializer had to be an input too.
constexpr int64_t kOldestIrVersion = 4;
// Shape inference reads small tensors, and only from the model itself.
constexpr size_t kMinExternalBytes = 8192;
// So that a reader can map each tensor into memory.
constexpr size_t kExternalAlignment = 4096;

template <typename Visit>
void for_each_graph(onnx::GraphProto& graph, const Visit& visit) {
  visit(graph);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) for_each_graph(*attribute.mutable_g(), visit);
    }
  }
}

void import_used_domains(onnx::ModelProto& model, int standard_opset) {
  std::set<std::string> used;
  for_each_graph(*model.mutable_graph(), [&](const onnx::GraphProto& graph) {
    for (const onnx::NodeProto& node : graph.node()) used.insert(node.domain());
  });
  const Opsets imported = all_opsets(model);
  model.clear_opset_import();
  onnx::OperatorSetIdProto& standard = *model.add_opset_import();
  standard.set_domain("");
  standard.set_version(standard_opset);
  for (const onnx::OperatorSetIdProto& opset : imported) {
    if (!opset.domain().empty() && used.contains(opset.domain())) *model.add_opset_import() = opset;
  }
}

void move_out(onnx::TensorProto& tensor, const std::string& location, std::string& data) {
  data.resize((data.size() + kExternalAlignment - 1) / kExternalAlignment * kExternalAlignment);
  const auto set = [&](const char* key, const std::string& value) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  set("location", location);
  set("offset", std::to_string(data.size()));
  set("length", std::to_string(tensor.raw_data().size()));
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  data += *std::unique_ptr<std::string>(tensor.release_raw_data());
}

std::string move_weights_out(onnx::ModelProto& model, const std::string& location) {
  std::vector<onnx::TensorProto*> weights;
  size_t most_bytes = 0;
  for_each_graph(*model.mutable_graph(), [&](onnx::GraphProto& graph) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
      if (tensor.raw_data().size() < kMinExternalBytes) continue;
      weights.push_back(&tensor);
      most_bytes += tensor.raw_data().size() + kExternalAlignment;
    }
  });
  std::string data;
  data.reserve(most_bytes);
  for (onnx::TensorProto* tensor : weights) move_out(*tensor, location, data);
  return data;
}

}  // namespace

std::filesystem::path external_data_path(const std::filesystem::path& destination) {
  return destination.string() + ".data";
}

ExportedModel export_onnx(const Graph& graph, const ExportOptions& options) {
  onnx::ModelProto model = read_model_file(options.source);
  model.set_ir_version(std::max(model.ir_version(), kOldestIrVersion));
  model.clear_training_info();  // It names values that may be gone.
  rewrite_graph_proto(graph, *model.mutable_graph());
  import_used_domains(model, graph.opset);
  model.clear_functions();  // They have been inlined.

  ExportedModel exported;
  if (model.ByteSizeLong() > options.max_model_bytes) {
    exported.external_data =
        move_weights_out(model, external_data_path(options.destination).filename());
  }
  if (!model.SerializeToString(&exported.model)) {
    throw Error(describe_model(options.destination),
                {.cause = "it passes 2 GB even without its weights", .remedy = "split the model"});
  }
  return exported;
}

}  // namespace fluorite
