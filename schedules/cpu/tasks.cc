#include "schedules/cpu/tasks.h"

#include <span>

namespace fluorite::cpu {

Dim even_tile(const Dim& extent, const Dim& limit, int64_t granule) {
  const Dim granules = max(ceil_div(extent, granule), 1);
  const Dim tiles = ceil_div(granules, max(floor_div(limit, granule), 1));
  return max(ceil_div(granules, tiles), 1) * granule;
}

Grid grid_of_runs(const Shape& extents, int64_t points, const std::vector<int64_t>& granules) {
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
  constexpr int64_t kPerAccess = 40, kPerInstruction = 200, kPerTerm = 1000;
  const auto accesses = static_cast<int64_t>(stage.loads().size()) + 1;
  const Dim terms = stage.reduction ? product(stage.reduction->extents) : 0;
  return accesses * kPerAccess + (accesses + work_of(stage.value)) * kPerInstruction / lanes +
         terms * kPerTerm;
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
