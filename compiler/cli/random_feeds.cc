#include "compiler/cli/random_feeds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "ir/error.h"
#include "loader/random.h"

namespace fluorite {
namespace {

using Extents = std::map<std::string, int64_t>;

constexpr int64_t kDefaultBatch = 1;
constexpr int64_t kDefaultExtent = 64;
constexpr double kMaxElements = INT32_MAX;

std::string axis_name(const fluorite_tensor_info& input, int axis) {
  return fmt::format("{}.{}", input.name, axis);
}

// Every name of an extent that is not fixed, and the symbol that it stands for.
std::map<std::string, std::string> symbols_by_name(const loader::Model& model) {
  std::map<std::string, std::string> symbols;
  for (const fluorite_tensor_info& input : model.inputs()) {
    for (int axis = 0; axis < input.rank; ++axis) {
      if (input.shape[axis] >= 0) continue;
      symbols[axis_name(input, axis)] = symbols[input.dims[axis]] = input.dims[axis];
    }
  }
  return symbols;
}

Extents parse_dims(const loader::Model& model, const std::vector<std::string>& dims) {
  const auto symbols = symbols_by_name(model);
  Extents extents;
  for (const std::string& dim : dims) {
    const size_t equals = dim.rfind('=');
    int64_t extent = -1;
    if (equals == std::string::npos || !CLI::detail::lexical_cast(dim.substr(equals + 1), extent) ||
        extent < 0) {
      throw Error("--dim " + dim, {.cause = "it gives no extent", .remedy = "write NAME=EXTENT"});
    }
    const auto symbol = symbols.find(dim.substr(0, equals));
    if (symbol == symbols.end()) {
      throw Error("--dim " + dim,
                  {.cause = "the model has no such free dimension",
                   .remedy = fmt::format("use one of {}", std::views::keys(symbols))});
    }
    extents[symbol->second] = extent;
  }
  return extents;
}

std::vector<int64_t> choose_shape(const fluorite_tensor_info& input, Extents& extents) {
  std::vector<int64_t> shape(input.shape, input.shape + input.rank);
  double elements = 1;
  for (int axis = 0; axis < input.rank; ++axis) {
    if (shape[axis] < 0) {
      const int64_t fallback = axis == 0 ? kDefaultBatch : kDefaultExtent;
      shape[axis] = extents.try_emplace(input.dims[axis], fallback).first->second;
    }
    elements *= static_cast<double>(shape[axis]);
  }
  if (elements <= kMaxElements) return shape;
  throw Error(fmt::format("input '{}'", input.name),
              {.cause = fmt::format("the shape {} has too many elements", shape),
               .remedy = "give smaller extents with --dim"});
}

}  // namespace

void add_random_feeds(const loader::Model& model, const std::vector<std::string>& dims,
                      Feeds& feeds) {
  Extents extents = parse_dims(model, dims);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const fluorite_tensor_info& input = model.inputs()[i];
    const std::optional<loader::Tensor>& given = feeds[i];
    if (!given || std::ssize(given->shape) != input.rank) continue;
    for (int axis = 0; axis < input.rank; ++axis) {
      extents.try_emplace(input.dims[axis], given->shape[axis]);
    }
  }

  std::mt19937 random;
  for (size_t i = 0; i < feeds.size(); ++i) {
    const fluorite_tensor_info& input = model.inputs()[i];
    if (feeds[i] || input.optional) continue;
    feeds[i] = loader::random_tensor(input.type, choose_shape(input, extents), random);
  }
}

}  // namespace fluorite
