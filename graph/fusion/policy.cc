#include "graph/fusion/policy.h"

#include <algorithm>

#include "graph/fusion/compose.h"
#include "ir/axes.h"

namespace fluorite {
namespace {

constexpr size_t kMaxNodes = 160;
constexpr size_t kMaxLoads = 24;
constexpr ptrdiff_t kMaxIndexAtoms = 48;
// Work up to this much, in vector instructions, costs less than a store and a load.
constexpr int64_t kCheapWork = 6;

// Whether `stage` reads the same element at several points.
bool broadcasts(const Stage& stage, const Scalar& load) {
  const Dim address = load->loaded().address();
  const Shape extents = stage.all_extents();
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != 1 && stride_along(address, axis) == Dim(0)) return true;
  }
  return false;
}

// A contraction moves its data and its results in runs along its last window.
bool runs_along(const Access& access, size_t axis, const Dim& extent) {
  const std::optional<Dim> stride = stride_along(access.address(), axis);
  if (!stride || extent == 1) return stride.has_value();
  return *stride == 0 || *stride == 1 || *stride == without_broadcasts({*stride * Dim::axis(0)});
}

bool loads_run_along(const Scalar& root, size_t axis, const Dim& extent) {
  return std::ranges::all_of(nodes_of({root}), [&](const Scalar& node) {
    return !node->access || runs_along(*node->access, axis, extent);
  });
}

}  // namespace

std::optional<Refusal> against_inlining(const Stage& producer,
                                        const std::vector<const Stage*>& consumers) {
  size_t evaluations = 0;
  for (const Stage* consumer : consumers) {
    for (const Scalar& load : loads_of(*consumer, producer.store.buffer)) {
      evaluations += broadcasts(*consumer, load) ? 2 : 1;
    }
  }
  if (evaluations == 1) return std::nullopt;
  // A cheap producer may be repeated, unless that multiplies the memory read.
  const auto streams = std::ranges::count_if(
      producer.loads(), [&](const Scalar& load) { return !broadcasts(producer, load); });
  if (streams > 1) return Refusal{"it is used repeatedly, and each use would read several tensors"};
  if (work_of(producer.value) <= kCheapWork) return std::nullopt;
  return Refusal{"it is used repeatedly, and costs more to compute than to load"};
}

bool worth_recomputing_constant(const Stage& producer) {
  const auto is_repeated = [&](const Scalar& load) { return broadcasts(producer, load); };
  return work_of(producer.value) == 0 && std::ranges::all_of(producer.loads(), is_repeated);
}

std::optional<Refusal> against_scheduling(const Stage& fused) {
  if (nodes_of(fused.roots()).size() > kMaxNodes || fused.loads().size() > kMaxLoads) {
    return Refusal{"the fused kernel would be too large"};
  }
  const auto is_intricate = [](const Dim& dim) {
    return std::ranges::count_if(atoms_of(dim), &Atom::has_axes) > kMaxIndexAtoms;
  };
  if (std::ranges::any_of(point_dims(fused), is_intricate)) {
    return Refusal{"the fused kernel's addresses would be too intricate"};
  }
  if (fused.kind() != StageKind::kContract) return std::nullopt;

  const Reduction& sum = fused.sum();
  const ContractionAxes axes{.rank = sum.windows.size()};
  const size_t input = axes.input(axes.rank - 1), output = axes.output(axes.rank - 1);
  const Shape extents = fused.all_extents();
  if (loads_run_along(sum.factors[0], input, extents[input]) &&
      runs_along(fused.store, output, extents[output])) {
    return std::nullopt;
  }
  return Refusal{"a contraction would no longer load and store contiguous runs"};
}

}  // namespace fluorite
