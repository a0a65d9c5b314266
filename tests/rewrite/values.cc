#include "values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/contents.h"
#include "graph/shapes.h"
#include "ir/error.h"
#include "ir/number.h"

namespace fluorite {
namespace {

constexpr int kWantedTrials = 3, kMaxTrials = 200, kMaxExtent = 4;

Data pack(DType type, int64_t size, const std::function<Number()>& next) {
  std::vector<std::byte> bytes;
  for (int64_t k = 0; k < size; ++k) append_number(bytes, type, convert(next(), type));
  return std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

Data random_data(const TensorType& type, std::mt19937_64& random) {
  return pack(type.element, type.static_size().value(), [&]() -> Number {
    if (type.element.is_float()) return std::uniform_real_distribution(-4.0, 4.0)(random);
    return static_cast<int64_t>(type.element.is_bool() ? random() % 2 : random());
  });
}

// The graph's outputs, or nothing if the seed gives sizes that its guards refuse. Nothing that was
// inferred of the nodes' results is trusted.
std::optional<std::vector<Value>> run(Graph graph, int seed) {
  std::mt19937_64 random(seed);
  std::vector<int64_t> symbols;
  for (size_t k = 0; k < graph.bindings.size(); ++k) symbols.push_back(1 + random() % kMaxExtent);
  const auto number = [&](const Dim& dim) {
    return evaluate(dim, [&](const Atom& symbol) { return symbols.at(symbol.id); });
  };
  for (const Guard& guard : graph.guards) {
    if (number(guard.condition) == 0) return std::nullopt;
  }
  for (const Input& input : graph.inputs) {
    Value& value = graph.values[input.value];
    std::ranges::transform(input.declared_shape, value.type.shape.begin(), number);
    const auto next = [&, k = 0]() mutable { return number(value.formulas[k++]); };
    value.data = value.formulas.empty()
                     ? random_data(value.type, random)
                     : pack(value.type.element, std::ssize(value.formulas), next);
    value.formulas.clear();
  }
  for (const Node& node : graph.nodes) {
    for (const std::optional<ValueId>& id : node.outputs) {
      if (id) graph.values[*id] = {.name = graph.values[*id].name};
    }
    infer_node(graph, node, [&](Guard guard) { graph.require(std::move(guard)); });
    for (size_t k = 0; k < node.outputs.size(); ++k) {
      if (!node.outputs[k]) continue;
      Data& data = graph.values[node.output(k)].data;
      if (!data) data = evaluate_output(graph, node, k, kMaxElements).data;
      ensure(data != nullptr, "a test's graph is small enough to interpret");
    }
  }
  std::vector<Value> outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(graph.values[id]);
  return outputs;
}

std::string compare(const Value& before, const Value& after, double tolerance) {
  if (before.type != after.type) {
    return fmt::format("'{}' was {} and is {}", before.name, to_string(before.type),
                       to_string(after.type));
  }
  const DType type = before.type.element;
  if (!type.is_float()) return *before.data == *after.data ? "" : before.name + " has changed";
  const size_t size = before.data->size() / type.bytes();
  const auto at = [&](const Value& v, size_t k) {
    return std::get<double>(read_number(*v.data, type, k));
  };
  double largest = 0;
  for (size_t k = 0; k < size; ++k) {
    if (std::isfinite(at(before, k))) largest = std::max(largest, std::abs(at(before, k)));
  }
  for (size_t k = 0; k < size; ++k) {
    const double a = at(before, k), b = at(after, k);
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * largest)
      continue;
    return fmt::format("element {} of '{}' was {} and is {}", k, before.name, a, b);
  }
  return "";
}

}  // namespace

std::string compare_values(const Graph& before, const Graph& after, double tolerance) {
  int trials = 0;
  for (int seed = 0; seed < kMaxTrials && trials < kWantedTrials; ++seed) {
    const auto expected = run(before, seed), actual = run(after, seed);
    if (expected.has_value() != actual.has_value()) return "the guards have changed";
    if (!expected) continue;
    ++trials;
    for (size_t k = 0; k < expected->size(); ++k) {
      const std::string difference = compare((*expected)[k], actual->at(k), tolerance);
      if (!difference.empty()) return difference;
    }
  }
  return trials == 0 ? "no small sizes pass the guards" : "";
}

}  // namespace fluorite
