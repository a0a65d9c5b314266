#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "graph/graph.h"

namespace fluorite {

struct ExportOptions {
  std::filesystem::path
      source;  // The model that the graph came from, for all that it says of itself.
  std::filesystem::path destination;
  size_t max_model_bytes = (size_t{1} << 31) - 1;  // Protobuf's limit.
};

struct ExportedModel {
  std::string model;
  std::string external_data;  // Empty if all fits in the model.
};

// Standard ONNX, with a formula recorded for each extent. Guards cannot be stated, and are lost.
ExportedModel export_onnx(const Graph& graph, const ExportOptions& options);

// Where the model at `destination` looks for its external data.
std::filesystem::path external_data_path(const std::filesystem::path& destination);

}  // namespace fluorite
