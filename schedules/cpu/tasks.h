#pragma once

#include <memory>
#include <optional>

#include "schedules/schedule.h"

// Cutting a stage into tasks for the thread pool.
namespace fluorite::cpu {

struct ContractionPlan {
  std::optional<Stage> packing;  // Of the weights.
  std::vector<Call> calls;       // One runs at any shape.
  Dim serves = 1;                // The shapes that it is for.
};

// The work to aim for in one task.
int64_t task_picoseconds(Choices& choices);

// How many of the stage's widest values fill a vector.
int lanes_for(const Stage& stage, const Machine& machine);

// The fewest lanes, up to `lanes`, that always cover `extent`.
int lanes_within(const Dim& extent, int lanes, const Program& program);

// The size of the fewest equal tiles, each at most about `limit`, that cover `extent`. It is a
// positive multiple of `granule`.
Dim even_tile(const Dim& extent, const Dim& limit, int64_t granule = 1);

// Tiles of about `points` points, as long as can be along the last axes. A tile along axis k is a
// multiple of granules[k].
Grid grid_of_runs(const Shape& extents, const Dim& points, const std::vector<int64_t>& granules);

// About how many picoseconds one point of a gather or reduce stage takes at `lanes` at a time.
Dim point_cost(const Stage& stage, int64_t lanes);

// One task per tile of `grid`, wherever the stage is active and `condition` holds. `cost` is in
// picoseconds.
Call make_call(const Stage& stage, const Grid& grid, std::shared_ptr<const Schedule> schedule,
               const Dim& condition, const Dim& cost, const Program& program);

}  // namespace fluorite::cpu
