#include "compiler/explain/cost.h"

#include <algorithm>
#include <map>

namespace fluorite {
namespace {

int64_t flops_in(const Scalar& root) {
  return std::ranges::count_if(nodes_of({root}), [](const Scalar& node) {
    return node->op > Op::kCast && node->op != Op::kSelect && node->operands[0].type().is_float();
  });
}

Dim term_count(const Stage& stage) {
  Shape extents = stage.all_extents();
  const Reduction& sum = stage.sum();
  const ContractionAxes axes{.rank = sum.windows.size()};
  // A tap and a position on one side of a window decide the position on the other.
  for (size_t k = 0; k < axes.rank; ++k) {
    extents[sum.is_transposed() ? axes.output(k) : axes.input(k)] = 1;
  }
  return product(extents);
}

Dim flops_of(const Stage& stage) {
  const Dim finishing = flops_in(stage.value) * product(stage.extents);
  if (!stage.reduction) return finishing;
  const Scalar term = stage.sum().term();
  return finishing + (flops_in(term) + int64_t{term.type().is_float()}) * term_count(stage);
}

// At most: the points of the axes that the address depends on.
Dim elements_touched(const Access& access, const Stage& stage) {
  const Shape extents = stage.all_extents();
  Dim elements = 1;
  for (const AtomPtr& atom : atoms_of(access.address())) {
    if (atom->kind == Atom::Kind::kAxis) elements *= extents[atom->id];
  }
  return elements;
}

}  // namespace

Cost cost_of(const Kernel& kernel, const Program& program, const Sizes& sizes) {
  Cost cost;
  std::map<BufferId, Dim> touched;
  for (const Stage& stage : kernel.stages) {
    if (value_at(stage.active, sizes) == 0) continue;
    cost.flops += flops_of(stage);
    touched[stage.store.buffer] += product(stage.extents);
    for (const Scalar& load : stage.loads()) {
      touched[load->loaded().buffer] += elements_touched(load->loaded(), stage);
    }
  }
  for (const auto& [id, elements] : touched) {
    const Buffer& buffer = program.buffers[id];
    const Dim whole = program.facts.simplify(buffer.size);
    const bool is_part = value_at(elements, sizes) < value_at(whole, sizes);
    cost.bytes += (is_part ? elements : whole) * static_cast<int64_t>(buffer.type.bytes());
  }
  return cost;
}

}  // namespace fluorite
