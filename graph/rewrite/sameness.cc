#include "graph/rewrite/sameness.h"

#include <string>
#include <type_traits>

namespace fluorite {
namespace {

// Exporters repeat axes, shapes and scalars for each node. Weights are not worth comparing.
constexpr size_t kMaxComparedBytes = 256;

// Bytes that are equal exactly if the computations are. Floats go by their bits, as -0 is not 0.
class Key {
 public:
  Key(const Graph& graph, const Node& node) {
    add(node.domain);
    add(node.origin.op_type);
    add(node.opset);
    add(node.inputs.size());
    for (const std::optional<ValueId>& id : node.inputs) add_operand(graph, id);
    add(node.outputs.size());
    for (const std::optional<ValueId>& id : node.outputs) add(id.has_value());
    for (const auto& [name, attribute] : node.attributes) {
      add(name);
      add(attribute.index());
      std::visit([&](const auto& value) { add(value); }, attribute);
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void add_operand(const Graph& graph, const std::optional<ValueId>& id) {
    const Value* value = id ? &graph.values[*id] : nullptr;
    const bool is_small = value && value->data && value->data->size() <= kMaxComparedBytes;
    add(is_small);
    if (!is_small) return add(id ? *id + 1 : 0);
    add(as_tensor(*value));
  }

  void add(const Tensor& tensor) {
    add(tensor.type.family);
    add(tensor.type.bits);
    add(tensor.shape);
    add(*tensor.data);
  }

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      add(value.size());
      for (const auto& element : value) add(element);
    }
  }

  std::string bytes_;
};

}  // namespace

bool same_computation(const Graph& graph, const Node& a, const Node& b) {
  return Key(graph, a).bytes() == Key(graph, b).bytes();
}

uint64_t hash_computation(const Graph& graph, const Node& node) {
  return std::hash<std::string>()(Key(graph, node).bytes());
}

}  // namespace fluorite
