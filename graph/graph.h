#pragma once

#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/firing.h"
#include "graph/node.h"
#include "ir/interpreter.h"
#include "ir/program.h"

namespace fluorite {

struct TensorType {
  DType element;
  Shape shape;

  size_t rank() const { return shape.size(); }
  Dim size() const { return product(shape); }
  // The size, if every extent is a constant.
  std::optional<int64_t> static_size() const;
  bool operator==(const TensorType&) const = default;
};

// "float32[batch, 8]".
std::string to_string(const TensorType& type);

// Throws an Error about `subject` if the constant extents alone make the tensor too large to index.
void check_size(const TensorType& type, const std::string& subject);

struct Value {
  std::string name;
  TensorType type;
  Data data;                  // Of a constant.
  std::vector<Dim> formulas;  // The elements of a small tensor that depends on symbols alone.

  bool is_known() const { return data != nullptr || !formulas.empty(); }
  // Row-major. Nothing unless the value is known.
  std::optional<Element> element(size_t position) const;
};

// Of a value that has data.
Tensor as_tensor(const Value& value);

struct Input {
  ValueId value = 0;
  Shape declared_shape;  // Each extent is a constant or one symbol, before any were unified.
  std::optional<Tensor> default_value;
};

// Whether `dim` has a symbol whose id is at least `first`.
bool has_symbol_from(const Dim& dim, int first);

// A model in which every value has a type. Bindings, guards and facts are as in Program.
struct Graph {
  std::string name;
  std::vector<std::pair<std::string, std::string>> metadata;
  int opset = 0;              // Of ONNX's own operators.
  std::vector<Value> values;  // By ValueId.
  std::vector<Input> inputs;
  std::vector<Node> nodes;  // Producers first.
  std::vector<ValueId> outputs;

  std::vector<Binding> bindings;
  std::vector<Guard> guards;
  Facts facts;
  int first_late_symbol = std::numeric_limits<int>::max();  // Those from here on, nodes bind.

  std::vector<Firing> firings;  // Of the rules that import and shape inference apply.

  // Throws Error if the guard can never hold. Otherwise it is checked at run time, unless it was
  // proven. It is a fact from now on, unless it has a late symbol: facts hold for every node, and
  // some run before such a guard can be checked. One on a single symbol that is read back is safe.
  void require(Guard guard);
};

}  // namespace fluorite
