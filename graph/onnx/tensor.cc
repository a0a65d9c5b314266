#include "graph/onnx/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <span>
#include <utility>

#include "graph/onnx/schema.h"
#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<std::byte>;

constexpr size_t kByte = 8;
constexpr char kExportAgain[] = "download or export the model again";

// ONNX widens narrow elements to its fields' types, so each keeps only its low bytes.
template <typename Field>
Bytes narrow(const Field& field, size_t width) {
  Bytes bytes;
  for (const auto& element : field) {
    const auto low = std::as_bytes(std::span(&element, 1)).first(width);
    bytes.insert(bytes.end(), low.begin(), low.end());
  }
  return bytes;
}

Bytes inline_bytes(const onnx::TensorProto& proto, DType type) {
  if (proto.has_raw_data()) {
    const auto raw = std::as_bytes(std::span(proto.raw_data()));
    return {raw.begin(), raw.end()};
  }
  if (type == kFloat32) return narrow(proto.float_data(), type.bytes());
  if (type == kFloat64) return narrow(proto.double_data(), type.bytes());
  if (type == kInt64) return narrow(proto.int64_data(), type.bytes());
  if (type == kUInt32 || type == kUInt64) return narrow(proto.uint64_data(), type.bytes());
  return narrow(proto.int32_data(), type.bytes());
}

// ONNX packs elements of less than a byte from the low bits up. Here each has a byte of its own.
size_t packed_size(size_t count, DType type) { return (count * type.bits + kByte - 1) / kByte; }

Bytes unpacked(const Bytes& packed, size_t count, size_t bits) {
  Bytes bytes(count);
  const auto mask = static_cast<std::byte>((1U << bits) - 1);
  for (size_t k = 0; k < count; ++k)
    bytes[k] = packed[k * bits / kByte] >> (k * bits % kByte) & mask;
  return bytes;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

fs::path find_external_file(const std::string& location, const fs::path& model,
                            const std::string& subject) {
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code failure;
  const fs::path file = fs::weakly_canonical(folder / location, failure);
  // A download cache makes both the model and its data links into one folder of blobs.
  if (!failure && !is_inside(file, folder) &&
      !is_inside(file, fs::canonical(model).parent_path())) {
    throw Error(subject, {.cause = fmt::format(
                              "its external data '{}' is outside the model's folder", location),
                          .remedy = "save the model with its data beside it"});
  }
  if (!fs::is_regular_file(file, failure)) {
    throw Error(subject, {.cause = fmt::format("its external data '{}' is missing", location),
                          .remedy = fmt::format("put that file in '{}'", folder.string())});
  }
  return file;
}

Bytes external_bytes(const onnx::TensorProto& proto, size_t size, const fs::path& model,
                     const std::string& subject) {
  std::map<std::string, std::string> entries = {{"offset", "0"}, {"length", std::to_string(size)}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const auto number = [&](const std::string& key) {
    const std::string& text = entries[key];
    size_t value = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value) == std::from_chars_result{end}) return value;
    throw Error(subject,
                {fmt::format("its external data has the {} '{}'", key, text), kExportAgain});
  };
  const size_t offset = number("offset");
  const size_t length = number("length");

  const fs::path file = find_external_file(entries["location"], model, subject);
  const uintmax_t available = fs::file_size(file);
  if (offset <= available && length <= available - offset) {
    Bytes bytes(length);
    std::ifstream stream(file, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(offset));
    if (stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) return bytes;
  }
  throw Error(subject, {fmt::format("its external data '{}' is truncated or unreadable: it should "
                                    "have {} bytes from offset {}",
                                    entries["location"], length, offset),
                        kExportAgain});
}

size_t element_count(const std::vector<int64_t>& shape, const std::string& subject) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || extent > kMaxElements || (count *= extent) > kMaxElements) {
      throw Error(subject, {.cause = fmt::format("it has the shape {}", shape),
                            .remedy = fmt::format("keep each tensor to between 0 and {} elements",
                                                  kMaxElements)});
    }
  }
  return count;
}

[[noreturn]] void reject_indices(const std::string& subject, std::string cause) {
  throw Error(subject, {.cause = std::move(cause),
                        .remedy = "give one int64 position or one row of coordinates for each "
                                  "value, in ascending order and with none repeated"});
}

// The row-major position of each of a sparse tensor's `count` values.
std::vector<int64_t> sparse_positions(const Tensor& indices, int64_t count,
                                      const std::vector<int64_t>& shape,
                                      const std::string& subject) {
  const bool is_linear = indices.shape == std::vector{count};
  const std::vector<int64_t> extents =
      is_linear ? std::vector{static_cast<int64_t>(element_count(shape, subject))} : shape;
  if (indices.type != kInt64 ||
      (!is_linear && indices.shape != std::vector{count, std::ssize(shape)})) {
    reject_indices(subject,
                   fmt::format("it has {} values and the shape {}, but its indices are {}{}", count,
                               shape, to_string(indices.type), indices.shape));
  }
  std::vector<int64_t> positions(count);
  size_t next = 0;
  for (int64_t k = 0; k < count; ++k) {
    for (const int64_t extent : extents) {
      const auto index = std::get<int64_t>(read_number(*indices.data, kInt64, next++));
      if (index < 0 || index >= extent) {
        reject_indices(subject, fmt::format("the index {} of its value {} is outside the shape {}",
                                            index, k, shape));
      }
      positions[k] = positions[k] * extent + index;
    }
    if (k > 0 && positions[k] <= positions[k - 1]) {
      reject_indices(subject, fmt::format("its value {} does not come after the one before", k));
    }
  }
  return positions;
}

}  // namespace

Tensor read_tensor(const onnx::TensorProto& proto, const fs::path& model,
                   const std::string& subject) {
  Tensor tensor{.type = element_type(proto.data_type(), subject),
                .shape = {proto.dims().begin(), proto.dims().end()}};
  const size_t count = element_count(tensor.shape, subject);
  const size_t size = packed_size(count, tensor.type);
  Bytes bytes = proto.data_location() == onnx::TensorProto::EXTERNAL
                    ? external_bytes(proto, size, model, subject)
                    : inline_bytes(proto, tensor.type);
  if (bytes.size() != size) {
    throw Error(subject, {fmt::format("it holds {} bytes, but {}{} takes {}", bytes.size(),
                                      to_string(tensor.type), tensor.shape, size),
                          kExportAgain});
  }
  if (tensor.type.bits < kByte) bytes = unpacked(bytes, count, tensor.type.bits);
  tensor.data = std::make_shared<const Bytes>(std::move(bytes));
  return tensor;
}

std::string raw_data(const Tensor& tensor) {
  const Bytes& bytes = *tensor.data;
  const size_t bits = tensor.type.bits;
  if (bits >= kByte) return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  std::string packed(packed_size(bytes.size(), tensor.type), '\0');
  for (size_t k = 0; k < bytes.size(); ++k) {
    char& shared = packed[k * bits / kByte];
    shared = static_cast<char>(static_cast<std::byte>(shared) | bytes[k] << (k * bits % kByte));
  }
  return packed;
}

Tensor read_tensor(const onnx::SparseTensorProto& proto, const fs::path& model,
                   const std::string& subject) {
  const Tensor values = read_tensor(proto.values(), model, subject);
  if (values.shape.size() != 1) {
    throw Error(subject, {.cause = fmt::format("its sparse values have the shape {}", values.shape),
                          .remedy = "list them in one dimension"});
  }
  const std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end());
  const size_t width = values.type.bytes();
  Bytes bytes(element_count(shape, subject) * width);
  if (proto.has_indices() || values.shape[0] > 0) {
    const Tensor indices = read_tensor(proto.indices(), model, subject);
    const std::byte* value = values.data->data();
    for (const int64_t position : sparse_positions(indices, values.shape[0], shape, subject)) {
      std::copy_n(std::exchange(value, value + width), width, &bytes[position * width]);
    }
  }
  return {values.type, shape, std::make_shared<const Bytes>(std::move(bytes))};
}

}  // namespace fluorite
