// Which of gather.h's schedules a stage gets, and at which shapes.

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/axes.h"
#include "schedules/cuda/gather.h"

namespace fluorite::cuda {
namespace {

constexpr int kMaxTiles = 4, kMaxUnroll = 8;
// A run of loads that is no longer than this would waste much of its first and last sectors.
constexpr int64_t kShortRun = 2 * kWarp;

Dim stride_of(const Access& access, size_t axis) {
  return stride_along(access.address(), axis).value_or(1);
}

// `columns` last and `rows` before it. The other axes follow `access`, to make its runs long.
Stage arranged(const Stage& stage, size_t rows, size_t columns, const Access& access,
               const Program& program) {
  std::vector<size_t> order(stage.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t axis) { return axis == rows || axis == columns; });
  std::ranges::stable_sort(order, std::greater<>(), [&](size_t axis) {
    return std::abs(typical_value(stride_of(access, axis), program));
  });
  order.insert(order.end(), {rows, columns});
  return reorder_axes(stage, order);
}

// All of the columns if they fit, or else even shares of whole warps; and the most rows that fit.
Grid tile_grid(const Shape& extents, int64_t capacity) {
  const Dim& columns = extents.back();
  const int64_t widest = capacity / kWarp;
  const Dim share = ceil_div(columns, max(ceil_div(columns, widest), 1) * kWarp) * kWarp;
  const Dim width = select(at_most(columns, widest), max(columns, 1), share);
  Dim height = kWarp;
  for (int64_t rows = 2 * kWarp; rows <= kThreads; rows *= 2) {
    height = select(at_most(columns, capacity / rows), rows, height);
  }
  return Grid::of({product(std::span(extents).first(extents.size() - 1)), columns},
                  {height, width});
}

void add_transpose(PieceList& pieces, Transpose form, const Stage& stage, const Dim& possible) {
  const Grid grid = tile_grid(stage.extents, form.capacity);
  form.unroll = kMaxUnroll / 2;
  if (const std::optional<int64_t> cells = product(grid.tile).constant()) {
    form.capacity = static_cast<int>(*cells);
    const int steps = (form.capacity + kThreads - 1) / kThreads;
    const int rounds = (steps + kMaxUnroll - 1) / kMaxUnroll;
    form.unroll = (steps + rounds - 1) / rounds;
  }
  pieces.add(form, stage, grid, possible);
}

void add_transposes(PieceList& pieces, const Stage& stage, size_t across, const Program& program,
                    const Machine& machine, Choices& choices) {
  const size_t last = stage.extents.size() - 1;
  std::vector<Scalar> loads = stage.loads();
  std::erase_if(loads, [&](const Scalar& load) { return !runs_across(load, across, last); });
  size_t word_bytes = 4;
  for (const Scalar& load : loads) word_bytes = std::max(word_bytes, load.type().bytes());

  Transpose form;
  form.tiles = std::min(static_cast<int>(loads.size()), kMaxTiles);
  // For all of a block's tiles. At 16, eight blocks fill a multiprocessor's threads.
  const int shared_bytes = choices.choose("shared_kilobytes", {16, 8, 32, 4}) << 10;
  const size_t fitting = std::bit_floor(shared_bytes / word_bytes / form.tiles);
  form.capacity = std::max(static_cast<int>(fitting), kWarp * kWarp);

  // The columns are the axis that the stores run along, unless the loads' runs are shorter still.
  const Access& loaded = loads.front()->loaded();
  const Dim run = max(stride_of(loaded, last), stage.extents[across]);
  const Dim& stored_run = stage.extents[last];
  const Dim is_shorter = run.constant() && !stored_run.constant() ? 1 : less(run, stored_run);
  const auto add = [&](Transpose sized, const Dim& possible) {
    sized.loads_run_down = false;
    add_transpose(pieces, sized, arranged(stage, last, across, stage.store, program),
                  both(possible, both(at_most(run, kShortRun), is_shorter)));
    sized.loads_run_down = true;
    add_transpose(pieces, sized, arranged(stage, across, last, loaded, program), possible);
  };
  // Tiles of the least size serve shapes that would leave multiprocessors idle. They save so little
  // that they are worth compiling only if such a shape is typical.
  const Dim is_small = less(product(stage.extents), machine.processors * form.capacity);
  if (form.capacity > kWarp * kWarp && hinted_value(is_small, program) == 1) {
    Transpose least = form;
    least.capacity = kWarp * kWarp;
    add(least, is_small);
  }
  add(form, 1);
}

}  // namespace

void add_gathers(PieceList& pieces, const Stage& stage, const Program& program,
                 const Machine& machine, Choices& choices) {
  if (const std::optional<size_t> across = crossing_axis(stage)) {
    add_transposes(pieces, stage, *across, program, machine, choices);
    return;
  }
  Stream form;
  form.unroll = choices.choose("unroll", preferring(unroll_for(stage.value), {4, 2, 8, 1}));
  pieces.add(form, stage, Grid::of({product(stage.extents)}, {form.unroll * kThreads}));
}

}  // namespace fluorite::cuda
