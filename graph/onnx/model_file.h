#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <string>

namespace fluorite {

// The subject of an Error about the model as a whole.
std::string describe_model(const std::filesystem::path& path);

// Parses ONNX's text syntax if the name ends in .onnxtxt, and its binary form otherwise.
onnx::ModelProto read_model_file(const std::filesystem::path& path);

}  // namespace fluorite
