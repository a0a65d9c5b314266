#pragma once

#include <bitset>
#include <initializer_list>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/op_view.h"

namespace fluorite {

// Type rules check the node and give the type of its only output, or of each output.
using TypeRule = TensorType (*)(const OpView&);
using TypesRule = std::vector<TensorType> (*)(const OpView&);

// Lowerings give one element of the only output, or the stages that between them write every
// element of an output once.
using ElementRule = Scalar (*)(const OpView&, const Index& at);
using StagesRule = std::vector<Stage> (*)(const OpView&, size_t output);
// Or one element of each output, at its first axes, where the outputs have work in common.
using ElementsRule = std::vector<Scalar> (*)(const OpView&);

struct Geometry;

// An input whose elements are positions within `extents`, which its last axis takes in turn. With
// no extents, there is nothing to check.
struct IndexOperand {
  size_t input = 0;
  Shape extents;
  std::string bounds;  // Completes "the index is outside".
  bool counts_from_end = true;
  int64_t other_columns = 0;  // They follow the positions in each row.
};

// A set of input positions.
using Operands = std::bitset<8>;

constexpr Operands operands(std::initializer_list<int> positions) {
  unsigned bits = 0;
  for (const int position : positions) bits |= 1U << position;
  return bits;
}

// All that the compiler knows of an operator. One row serves every opset.
struct OpDef {
  std::string_view domain;
  std::string_view name;
  std::variant<TypeRule, TypesRule> type;
  std::variant<std::monostate, ElementRule, StagesRule, ElementsRule> lower;
  // The first output is the first input's elements under another shape, and needs no lowering.
  bool is_view = false;
  // It is never evaluated at compile time, whatever is known of its inputs.
  bool is_opaque = false;
  // Inputs whose elements decide extents. A model's input that feeds one is bound to symbols.
  Operands shape_operands;
  // Inputs whose elements do not matter.
  Operands type_operands;
  // Of a convolution, for the rules that rewrite it.
  Geometry (*geometry)(const OpView&) = nullptr;
  // These are checked for it: at compile time, by a guard, or by a kernel. Its lowering clamps
  // them.
  IndexOperand (*indices)(const OpView&) = nullptr;
  // How many numbers data decides. Its node has a symbol for each, which its lowering binds.
  size_t (*counts)(const OpView&) = nullptr;
};

inline size_t one_count(const OpView& /*op*/) { return 1; }

// Null if the node's operator is not supported.
const OpDef* find_operator(const Node& node);

// Apply the row of the operator that `op` views.
std::vector<TensorType> output_types(const OpView& op);
bool is_view(const Node& node, size_t output);
std::vector<Stage> lower_output(const OpView& op, size_t output);
// Passes `launch` the stages of each of `outputs`.
void lower_outputs(const OpView& op, const std::vector<size_t>& outputs,
                   const std::function<void(std::vector<Stage>)>& launch);

}  // namespace fluorite
