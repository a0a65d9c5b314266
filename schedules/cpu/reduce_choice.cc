// Which of reduce.h's schedules a stage gets.

#include <algorithm>

#include "schedules/cpu/reduce.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {
namespace {

constexpr int64_t kMostTermsInSequence = 1024;

// Whether the terms can be read as whole vectors along `axis`.
bool streams_along(const Stage& stage, size_t axis) {
  bool moves = false;
  for (const Scalar& node : nodes_of(stage.sum().factors)) {
    if (!node->access) continue;
    const std::optional<Dim> stride = stride_along(node->access->address(), axis);
    if (stride != Dim(0) && stride != Dim(1)) return false;
    moves |= stride == Dim(1);
  }
  return moves && stage.all_extents()[axis] != 1;
}

int row_lanes(const Stage& stage, const Program& program, const Machine& machine,
              Choices& choices) {
  if (!streams_along(stage, stage.all_extents().size() - 1)) return 1;
  // Two vectors, so that one need not wait for the other.
  return lanes_within(stage.sum().extents.back(),
                      choices.choose("vectors", {2, 4, 1}) * lanes_for(stage, machine), program);
}

Call reduce_call(const Stage& stage, const Program& program, const Machine& machine,
                 Choices& choices) {
  const size_t last = stage.extents.size() - 1;
  std::vector<int64_t> granules(last + 1, 1);
  const auto call = [&](auto form, const Dim& least_points, const Dim& longest_row) {
    const Dim cost = point_cost(stage, form.lanes);
    const Dim points = max(floor_div(task_picoseconds(choices), cost), least_points);
    Shape tile = grid_of_runs(stage.extents, points, granules).tile;
    tile.back() = min(tile.back(), longest_row);
    return make_call(stage, Grid::of(stage.extents, tile), std::make_shared<decltype(form)>(form),
                     less(0, product(stage.extents)), cost * product(stage.extents), program);
  };

  ReduceRows rows;
  rows.lanes = row_lanes(stage, program, machine, choices);
  if (rows.lanes > 1 || !streams_along(stage, last)) return call(rows, 1, kMaxElements);
  ReduceColumns columns;
  columns.lanes = lanes_within(stage.extents.back(), lanes_for(stage, machine), program);
  columns.run = columns.lanes * choices.choose("run_vectors", {256, 1024, 64, 16});
  granules.back() = columns.lanes;
  // Memory streams only in long runs, so they are as long as leaves every thread some.
  const Dim share = ceil_div(product(stage.extents), 2 * thread_count() - 1);
  return call(columns, min(share, columns.run), columns.run);
}

}  // namespace

std::vector<Call> reduce_calls(const Stage& stage, const Program& program, const Machine& machine,
                               Choices& choices) {
  std::vector<Call> calls;
  for (const Stage& variant : broadcast_variants(stage, program)) {
    calls.push_back(reduce_call(in_store_order(variant, program), program, machine, choices));
  }
  return calls;
}

int64_t most_terms(const Stage& stage, const Program& program, const Machine& machine,
                   Choices& choices) {
  const Stage usual = in_store_order(broadcast_variants(stage, program).front(), program);
  return kMostTermsInSequence * row_lanes(usual, program, machine, choices);
}

}  // namespace fluorite::cpu
