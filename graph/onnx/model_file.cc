#include "graph/onnx/model_file.h"

#include <fmt/format.h>
#include <onnx/defs/parser.h>

#include <fstream>
#include <string_view>

#include "ir/error.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

std::string read_bytes(const fs::path& path) {
  const auto unreadable = [&](const std::string& reason) {
    return Error(describe_model(path), {.cause = "the file cannot be read: " + reason,
                                        .remedy = "give the path of a .onnx or .onnxtxt file"});
  };
  std::error_code failure;
  const uintmax_t size = fs::file_size(path, failure);
  if (failure) throw unreadable(failure.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw unreadable(std::generic_category().message(errno));
  }
  return bytes;
}

// The usual ways in which a download leaves something else under a model's name.
std::optional<Problem> recognize_impostor(std::string_view bytes) {
  if (bytes.empty()) return Problem{"the file is empty", "download or export the model again"};
  if (bytes.starts_with("version https://git-lfs")) {
    return Problem{"the file is a Git LFS pointer", "fetch the model itself with 'git lfs pull'"};
  }
  bytes.remove_prefix(std::min(bytes.find_first_not_of(" \r\n"), bytes.size()));
  if (bytes.starts_with("<!") || bytes.starts_with("<html")) {
    return Problem{"the file is a web page", "download the raw file that the page links to"};
  }
  if (bytes.starts_with("PK\3\4")) {
    return Problem{"the file is a ZIP archive, as PyTorch's checkpoints are",
                   "unpack it, or export the model to ONNX"};
  }
  return std::nullopt;
}

std::optional<Problem> parse_text(std::string text, onnx::ModelProto& model) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::erase(text, '\r');
  std::string fault;
  try {
    const auto status = onnx::OnnxParser::Parse(model, text.c_str());
    if (status.IsOK()) return std::nullopt;
    fault = status.ErrorMessage();
  } catch (const std::exception& error) {  // The parser lets bad numbers escape this way.
    fault = error.what();
  }
  return Problem{"the file is not in ONNX's text syntax: " + fault,
                 "correct the text, or name a binary model .onnx"};
}

std::optional<Problem> parse_binary(const std::string& bytes, onnx::ModelProto& model) {
  if (model.ParseFromString(bytes) && model.has_graph()) return std::nullopt;
  return Problem{"the file is truncated, or is not an ONNX model",
                 "download or export the model again, or name a model in text syntax .onnxtxt"};
}

}  // namespace

std::string describe_model(const fs::path& path) {
  return fmt::format("model '{}'", path.string());
}

onnx::ModelProto read_model_file(const fs::path& path) {
  const std::string bytes = read_bytes(path);
  onnx::ModelProto model;
  const std::optional<Problem> problem =
      path.extension() == ".onnxtxt" ? parse_text(bytes, model) : parse_binary(bytes, model);
  if (problem) throw Error(describe_model(path), recognize_impostor(bytes).value_or(*problem));
  return model;
}

}  // namespace fluorite
