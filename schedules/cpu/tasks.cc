#include "schedules/cpu/tasks.h"

#include <algorithm>
#include <bit>
#include <span>

namespace fluorite::cpu {

int64_t task_picoseconds(Choices& choices) {
  // Long enough to hide a task's set-up, short enough to balance threads.
  return int64_t{1'000'000} * choices.choose("task_microseconds", {16, 4, 64, 1});
}

int lanes_for(const Stage& stage, const Machine& machine) {
  size_t widest = 1;
  for (const Scalar& node : nodes_of(stage.roots())) {
    if (node->op != Op::kDim) widest = std::max(widest, node.type().bytes());
  }
  return static_cast<int>(machine.vector_bytes / static_cast<int64_t>(widest));
}

int lanes_within(const Dim& extent, int lanes, const Program& program) {
  const int64_t most = std::clamp<int64_t>(program.facts.range(extent).most, 1, lanes);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(most)));
}

Dim even_tile(const Dim& extent, const Dim& limit, int64_t granule) {
  const Dim granules = max(ceil_div(extent, granule), 1);
  const Dim tiles = ceil_div(granules, max(floor_div(limit, granule), 1));
  return max(ceil_div(granules, tiles), 1) * granule;
}

Grid grid_of_runs(const Shape& extents, const Dim& points, const std::vector<int64_t>& granules) {
  Shape tile(extents.size());
  Dim room = points;
  for (size_t axis = extents.size(); axis-- > 0;) {
    int64_t reserved = 1;
    for (const int64_t granule : std::span(granules).first(axis)) reserved *= granule;
    tile[axis] = even_tile(extents[axis], floor_div(room, reserved), granules[axis]);
    room = floor_div(room, tile[axis]);
  }
  return Grid::of(extents, std::move(tile));
}

Dim point_cost(const Stage& stage, int64_t lanes) {
  constexpr int64_t kPerAccess = 40, kPerInstruction = 200;
  const auto cost_of = [&](const Scalar& value) {
    const int64_t accesses = 1 + std::ranges::count(nodes_of({value}), Op::kLoad,
                                                    [](const Scalar& node) { return node->op; });
    return accesses * kPerAccess + (accesses + work_of(value)) * kPerInstruction / lanes;
  };
  if (!stage.reduction) return cost_of(stage.value);
  return cost_of(stage.value) + product(stage.sum().extents) * cost_of(stage.sum().term());
}

Call make_call(const Stage& stage, const Grid& grid, std::shared_ptr<const Schedule> schedule,
               const Dim& condition, const Dim& cost, const Program& program) {
  return {.bound = abstract_routine({{.stage = stage, .grid = grid}}, program),
          .schedule = std::move(schedule),
          .when = program.facts.simplify(both(stage.active, condition)),
          .tasks = grid.tiles(),
          .cost = floor_div(cost, 1000)};
}

}  // namespace fluorite::cpu
