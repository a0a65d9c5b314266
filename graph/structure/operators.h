#pragma once

#include <span>
#include <string_view>

#include "graph/node.h"

namespace fluorite {

class Tracer;

// An operator that arranges other nodes, and has no lowering of its own.
struct StructureDef {
  std::string_view name;
  void (*trace)(Tracer&, const Node& source);
};

// Null for any other operator.
const StructureDef* find_structure(const Node& node);

void trace_if(Tracer& tracer, const Node& source);
void trace_loop(Tracer& tracer, const Node& source);
std::span<const StructureDef> sequence_operators();

// The most pieces that a Loop is unrolled into, or a tensor split into.
inline constexpr int64_t kMaxUnrolled = 1024;

// The tensors, which have one shape, along a new axis.
ValueId stack(Tracer& tracer, const Node& source, const std::vector<ValueId>& tensors, int64_t axis,
              const std::string& name);

}  // namespace fluorite
