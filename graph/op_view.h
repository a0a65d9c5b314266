#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/array.h"
#include "graph/graph.h"
#include "ir/error.h"

namespace fluorite {

using Integers = std::vector<int64_t>;
using Axes = std::vector<size_t>;

class Host;

// What the running pass lends to an operator's rules.
struct OpHooks {
  // Set only for type rules. A lowering may repeat their requirements, which by then hold.
  std::function<void(Guard)> require;
  // Set only for lowerings.
  std::function<BufferId(ValueId)> buffer_of;
  std::function<BufferId(const TensorType&)> add_temporary;
  std::function<void(std::vector<Stage>)> launch;  // Those that write one temporary.
  Host* host = nullptr;                            // Not at compile time.
};

// A node as its operator's rules see it. Whatever is missing or malformed is an Error on the node.
// The Dims that it hands out are simplified.
class OpView {
 public:
  OpView(const Graph& graph, const Node& node, OpHooks hooks);

  const Node& node() const { return node_; }
  int opset() const { return node_.opset; }

  // Inputs and outputs.
  size_t input_count() const { return node_.inputs.size(); }
  size_t output_count() const { return node_.outputs.size(); }
  bool has_input(size_t input) const;
  bool has_output(size_t output) const;
  const Value& input_value(size_t input) const;
  const std::string& input_name(size_t input) const { return input_value(input).name; }
  TensorType input_type(size_t input) const;
  Shape input_shape(size_t input) const { return input_type(input).shape; }
  // An extent that data decides, of an operator that counts.
  Dim count(size_t k = 0) const { return node_.symbols.at(k).symbol; }
  // For lowerings.
  TensorType output_type(size_t output = 0) const;

  // Attributes.
  template <typename T>
  std::optional<T> attribute(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  double real(std::string_view name, float fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  // One of `choices`, and by default the first.
  std::string choice(std::string_view name, const std::vector<std::string_view>& choices) const;

  // The elements of an integer input, as formulas. Throws UnknownOperand if they are data.
  Shape dims(size_t input) const;
  // A list that older opsets give as an attribute and newer ones as an input.
  std::optional<Shape> dims(std::string_view attribute, size_t input) const;
  // The same, for a list that decides a rank or an axis and so must be constant.
  std::optional<Integers> integers(std::string_view attribute, size_t input) const;
  // The value of an input that is a constant of one element.
  std::optional<Number> number(size_t input) const;
  // The elements of an input of floats, if it is a constant.
  std::optional<std::vector<double>> reals(size_t input) const;

  // Count negative axes from the end, and check that they are in range and distinct.
  size_t axis(int64_t axis, size_t rank) const;
  Axes distinct_axes(const Integers& axes, size_t rank) const;

  // Facts.
  Dim simplify(const Dim& dim) const { return graph_.facts.simplify(dim); }
  bool proves(const Dim& condition) const { return graph_.facts.proves(condition); }
  // As Graph::require.
  void require(const Dim& condition, Message cause, std::string remedy) const;
  [[noreturn]] void reject(const Problem& problem) const;

  // For lowerings.
  Access access(size_t input, Index at) const;
  Scalar load(size_t input, Index at, Dim when = 1) const;
  // Loads from the input as if it had the shape `view`.
  Scalar load_as(size_t input, Shape view, Index at, Dim when = 1) const;
  // Loads an input that must have exactly one element, whatever its rank.
  Scalar load_single(size_t input) const;
  // The stage that stores `value` at every point of an output, viewed as `shape`.
  Stage fill(size_t output, const Shape& shape, Scalar value) const;
  // The stage that stores `value` at `at` in an output, for every point of `extents`.
  Stage fill_part(size_t output, Shape extents, Index at, Scalar value) const;
  // Computes `value` over `shape` in a kernel of its own, and loads the result at `at`.
  Scalar precompute(const Shape& shape, const Scalar& value, Index at,
                    std::optional<Reduction> reduction = {}) const;
  Array input_array(size_t input) const;
  Array output_array(size_t output = 0) const;
  // An array that the given stages write.
  Array temporary(const TensorType& type,
                  const std::function<std::vector<Stage>(const Array&)>& stages) const;
  // An array of `value` at each point of `shape`.
  Array tabulate(const Shape& shape, const Scalar& value,
                 std::optional<Reduction> reduction = {}) const;
  // Of an operator that is opaque.
  Host& host() const { return *hooks_.host; }

 private:
  BufferId output_buffer(size_t output) const;
  Problem unknown_contents(size_t input, std::string remedy) const;

  const Graph& graph_;
  const Node& node_;
  OpHooks hooks_;
};

template <typename T>
std::optional<T> OpView::attribute(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return std::nullopt;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  reject({.cause = "its attribute '" + found->first + "' has the wrong type",
          .remedy = "make the node follow the operator's specification"});
}

}  // namespace fluorite
