#include "schedules/cpu/panel.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {
namespace {

// What a position of an axis's halo costs, beside one that is needed. Products skip the halo of the
// first of several axes, so it is only copied.
double halo_cost(size_t axis, size_t rank) { return axis == 0 && rank > 1 ? 1.0 / 6 : 1; }

// In proportion to each axis's halo, so that the least is computed twice. The last axis gets more,
// to fill vectors.
std::vector<int64_t> wanted_spans(const std::vector<PanelAxis>& axes, int64_t positions,
                                  int64_t lanes, double row_bias) {
  std::vector<double> weights;
  double volume = 1;
  int shared = 0;
  for (const PanelAxis& axis : axes) {
    const double halo = static_cast<double>(axis.halo) * halo_cost(weights.size(), axes.size());
    weights.push_back(&axis == &axes.back() ? row_bias * std::max(halo, 1.0) : halo);
    if (weights.back() == 0) continue;
    volume *= weights.back();
    ++shared;
  }
  const double scale = std::pow(static_cast<double>(positions) / volume, 1.0 / shared);
  std::vector<int64_t> spans;
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t least = axes[k].halo + (k + 1 == axes.size() ? lanes : axes[k].halo + 1);
    spans.push_back(std::max(static_cast<int64_t>(weights[k] * scale), least));
  }
  return spans;
}

}  // namespace

Panel::Panel(std::vector<PanelAxis> axes, int64_t position_bytes, int64_t lanes,
             const Machine& machine, Choices& choices)
    : axes_(std::move(axes)), position_bytes_(position_bytes), lanes_(lanes) {
  // The rest of the cache is for the weights and the output.
  const int64_t room =
      machine.cache_bytes * choices.choose("cache_eighths", {5, 3, 7, 2, 1, 12}) / 8;
  // Past this, halos cost little and a larger panel only leaves the nearer caches. A thin panel
  // does little arithmetic for each byte, and can stay in the nearest.
  const bool is_thin = position_bytes * 256 <= machine.nearest_cache_bytes;
  const int64_t ample =
      choices.choose("most_positions", preferring(is_thin ? 512 : 2048, {2048, 512, 8192, 128}));
  const int64_t wanted = std::min(room / position_bytes, ample);
  spans_ = wanted_spans(axes_, wanted, lanes,
                        axes_.size() > 1 ? choices.choose("row_bias", {4, 32, 1}) : 1);
  tasks_per_thread_ = choices.choose("tasks_per_thread", {4, 1, 2, 8});
  positions_ = round_up(std::max(wanted, reserved(axes_.size())), 2 * lanes);
}

int64_t Panel::reserved(size_t axis) const {
  int64_t volume = 1;
  for (const int64_t span : std::span(spans_).first(axis)) {
    volume = std::min(volume * std::min(span, kMaxElements), kMaxElements);
  }
  return volume;
}

double Panel::overlap(double skipped) const {
  double ratio = 1;
  for (size_t k = 0; k < axes_.size(); ++k) {
    const auto halo = static_cast<double>(axes_[k].halo);
    ratio *= 1 + std::lerp(1.0, halo_cost(k, axes_.size()), skipped) * halo /
                     (static_cast<double>(spans_[k]) - halo);
  }
  return ratio;
}

Grid Panel::grid(const Stage& contraction, const Dim& blocks, int64_t most_blocks) const {
  Shape extents = {blocks}, tile = {even_tile(blocks, most_blocks)};
  Dim room = positions_;
  for (size_t k = axes_.size(); k-- > 0;) {
    const auto& [cells, halo, positions] = axes_[k];
    // What the outer axes do not need is at least spans_[k]. Where all fits, one tile takes it.
    const Dim span = floor_div(room, reserved(k));
    const Dim limit = select(at_most(positions, span), cells, span - halo);
    extents.insert(extents.begin(), cells);
    tile.insert(tile.begin(), even_tile(cells, limit));
    room = floor_div(room, clamp(positions, 1, tile.front() + halo));
  }
  extents.insert(extents.begin(), {contraction.extents[ContractionAxes::kBatch],
                                   contraction.extents[ContractionAxes::kGroup]});
  tile.insert(tile.begin(), {even_tile(extents.front(), room), 1});

  // Until every thread has a few tasks, cut the blocks of features, which repeats only the copy
  // into the panel; then the batch; then the first window, which repeats its halo.
  const Dim wanted_tasks = select(equal(thread_count(), 1), 1, tasks_per_thread_ * thread_count());
  const auto cut = [&](size_t axis, int64_t least) {
    Shape counts = Grid::of(extents, tile).counts;
    counts[axis] = 1;
    const Dim pieces = ceil_div(wanted_tasks, max(product(counts), 1));
    const Dim shorter = even_tile(extents[axis], max(ceil_div(extents[axis], pieces), least));
    tile[axis] = min(tile[axis], shorter);
  };
  cut(tile.size() - 1, 1);
  cut(ContractionAxes::kBatch, 1);
  cut(2, 8 * axes_.front().halo + (axes_.size() == 1 ? 8 * lanes_ : 1));
  return Grid::of(std::move(extents), std::move(tile));
}

}  // namespace fluorite::cpu
