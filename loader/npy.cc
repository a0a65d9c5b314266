#include "loader/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <regex>
#include <span>
#include <sstream>

#include "loader/error.h"

namespace fluorite::loader {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kOpaque = 'V';
constexpr size_t kHeaderAlignment = 64;
constexpr uint32_t kMaxHeaderBytes = 10'000;  // NumPy's own limit.

[[noreturn]] void reject(const fs::path& path, const std::string& cause) {
  throw Error(fmt::format("file '{}'", path.string()), cause,
              "give an array of numbers that numpy.save wrote");
}

std::string read_header_text(std::istream& file, const fs::path& path) {
  char preamble[kMagic.size() + 2] = {};
  file.read(preamble, sizeof preamble);
  if (std::string_view(preamble, kMagic.size()) != kMagic) reject(path, "it is not a .npy file");

  const int major_version = static_cast<unsigned char>(preamble[kMagic.size()]);
  uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), major_version == 1 ? 2 : 4);
  if (length > kMaxHeaderBytes) reject(path, "its header is damaged");
  std::string text(length, '\0');
  if (!file.read(text.data(), length)) reject(path, "its header is truncated");
  return text;
}

struct Header {
  DLDataType type;
  bool is_big_endian;
  bool is_fortran_order;
  std::vector<int64_t> shape;
};

Header parse_header(const std::string& text, const fs::path& path, DLDataType wanted) {
  const auto field = [&](const std::string& key, const std::string& value) {
    std::smatch match;
    if (!std::regex_search(text, match, std::regex("'" + key + "': ?" + value))) {
      reject(path, fmt::format("its header's '{}' is missing or unsupported", key));
    }
    return match;
  };
  const std::smatch descr = field("descr", R"('([<>|=])(([a-zA-Z])(\d{1,2}))')");
  const char kind = descr.str(3)[0];
  const size_t bytes = std::stoul(descr[4]);
  // The file does not say which type of ml_dtypes it has. It calls float8_e5m2 a float.
  const bool is_opaque = kind == kOpaque || (kind == 'f' && bytes == 1);
  const bool is_wanted = !numpy_kind(wanted) && fluorite_element_bytes(wanted) == bytes;
  std::optional<DLDataType> type = type_from_numpy(kind, bytes);
  if (is_opaque && bytes == 2) type = DLDataType{kDLBfloat, 16, 1};
  if (is_opaque && is_wanted) type = wanted;
  if (!type) reject(path, fmt::format("its type '{}' is not a number", descr.str(2)));

  Header header{.type = *type,
                .is_big_endian = descr[1] == ">",
                .is_fortran_order = field("fortran_order", "(True|False)")[1] == "True"};
  std::istringstream extents(field("shape", R"(\(((\d{1,18}, ?){0,64}\d{0,18})\))")[1]);
  for (int64_t extent = 0; extents >> extent; extents.ignore()) header.shape.push_back(extent);
  return header;
}

// In floating point, so that a damaged shape cannot overflow.
double data_bytes(const Header& header) {
  auto bytes = static_cast<double>(fluorite_element_bytes(header.type));
  for (const int64_t extent : header.shape) bytes *= static_cast<double>(extent);
  return bytes;
}

void swap_byte_order(Tensor& tensor) {
  const int word = tensor.type.bits / 8 / (tensor.type.code == kDLComplex ? 2 : 1);
  for (auto at = tensor.bytes.begin(); word > 1 && tensor.bytes.end() - at >= word; at += word) {
    std::reverse(at, at + word);
  }
}

Tensor from_fortran_order(const Tensor& stored) {
  std::vector<int64_t> strides;
  for (uint64_t stride = 1; const int64_t extent : stored.shape) {
    strides.push_back(static_cast<int64_t>(stride));
    stride *= extent;
  }
  DLTensor view = stored.view();
  view.strides = strides.data();
  return Tensor::copy_of(view);
}

std::string format_header(const DLTensor& tensor) {
  std::string shape;
  for (int axis = 0; axis < tensor.ndim; ++axis) shape += fmt::format("{}, ", tensor.shape[axis]);
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 numpy_kind(tensor.dtype).value_or(kOpaque),
                                 fluorite_element_bytes(tensor.dtype), shape);

  const size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append(-unpadded % kHeaderAlignment, ' ').push_back('\n');
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return std::string(kMagic).append(version_and_length, sizeof version_and_length).append(text);
}

}  // namespace

Tensor read_npy(const fs::path& path, DLDataType wanted) {
  std::ifstream file(path, std::ios::binary);
  if (!file) reject(path, fmt::format("it cannot be read: {}", std::strerror(errno)));
  const Header header = parse_header(read_header_text(file, path), path, wanted);

  std::ostringstream rest;
  rest << file.rdbuf();
  const std::string_view data = rest.view();
  if (!(data_bytes(header) <= static_cast<double>(data.size()))) {
    reject(path, fmt::format("it is truncated: it has {} of its {} bytes of data", data.size(),
                             data_bytes(header)));
  }

  Tensor tensor = Tensor::zeros(header.type, header.shape);
  std::ranges::copy(std::as_bytes(std::span(data)).first(tensor.bytes.size()),
                    tensor.bytes.begin());
  if (header.is_big_endian) swap_byte_order(tensor);
  if (header.is_fortran_order) return from_fortran_order(tensor);
  return tensor;
}

void write_npy(const fs::path& path, const DLTensor& tensor) {
  std::ofstream file(path, std::ios::binary);
  file << format_header(tensor);
  file.write(static_cast<const char*>(tensor.data) + tensor.byte_offset,
             static_cast<std::streamsize>(fluorite_tensor_bytes(&tensor)));
  file.close();
  if (!file) {
    throw Error(fmt::format("file '{}'", path.string()),
                fmt::format("it cannot be written: {}", std::strerror(errno)),
                "choose a folder that is writable and has room");
  }
}

}  // namespace fluorite::loader
