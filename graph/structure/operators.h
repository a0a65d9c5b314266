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
void trace_scan(Tracer& tracer, const Node& source);
std::span<const StructureDef> control_operators();
std::span<const StructureDef> optional_operators();
std::span<const StructureDef> sequence_operators();

struct StructureFamily {
  std::string_view title;
  std::span<const StructureDef> (*operators)();
};

inline constexpr StructureFamily kStructureFamilies[] = {
    {"Control flow", control_operators},
    {"Optionals", optional_operators},
    {"Sequences", sequence_operators},
};

// Before it, Scan's first input is a length for each entry of a batch.
inline constexpr int kFirstScanWithoutBatch = 9;

// The most pieces that a Loop is unrolled into, or a tensor split into.
inline constexpr int64_t kMaxUnrolled = 1024;

// The tensors, which have one shape, along a new axis.
ValueId stack(Tracer& tracer, const Node& source, const std::vector<ValueId>& tensors, int64_t axis,
              const std::string& name);

}  // namespace fluorite
