// The sizes of an overlap-add's tiles: constant limits from the machine, and within them, tiles
// that the host code fits to each shape.

#include <algorithm>
#include <cmath>

#include "generators/packing.h"
#include "generators/phases.h"
#include "schedules/cpu/overlap_add.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {
namespace {

constexpr int64_t kMaxScratchBytes = 16 << 20;
// Past this, halos cost little and a larger panel only leaves the nearer caches.
constexpr int64_t kAmplePositions = 2048;

int64_t round_up(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct Layer {
  int64_t channels = 0, features = 0, taps = 1, element_bytes = 0;
  std::vector<Phases> windows;
};

std::optional<Layer> static_layer(const Stage& contraction) {
  const Reduction& sum = contraction.sum();
  const ContractionAxes at{.rank = sum.windows.size()};
  const Shape extents = contraction.all_extents();
  const auto known = [&](size_t axis) { return extents[axis].constant().value_or(0); };

  Layer layer{.channels = known(at.channel()),
              .features = known(ContractionAxes::kFeature),
              .element_bytes = static_cast<int64_t>(sum.factors[0].type().bytes())};
  for (size_t k = 0; k < at.rank; ++k) {
    layer.taps *= layer.windows.emplace_back(sum.windows[k], known(at.tap(k))).taps;
  }
  const bool is_static = layer.channels > 0 && layer.features > 0 && layer.taps > 0 &&
                         extents[ContractionAxes::kGroup].constant();
  return is_static && sum.factors[0].type().is_float() ? std::optional(layer) : std::nullopt;
}

// The register tile's height and the block of features that waste the fewest multiplies.
void choose_rows(OverlapAdd& form, const Layer& layer, const Machine& machine) {
  // Each vector of positions and one broadcast weight need a register too.
  const int64_t most_rows = (machine.vector_registers - form.vectors - 1) / form.vectors;
  double least_cost = INFINITY;
  for (int64_t rows = std::min<int64_t>(most_rows, 12); rows >= 1; --rows) {
    for (int64_t features = 1; features <= std::min(layer.features, rows); ++features) {
      if (features > 1 && features * layer.taps > 8 * most_rows) break;
      const int64_t computed = layer.features / features * round_up(features * layer.taps, rows) +
                               round_up(layer.features % features * layer.taps, rows);
      // A short tile loads more for each multiply.
      const double cost = static_cast<double>(computed) * (1 + 0.5 / static_cast<double>(rows));
      if (cost >= least_cost) continue;
      least_cost = cost;
      form.rows = static_cast<int>(rows);
      form.features = static_cast<int>(features);
    }
  }
}

// The input positions to aim for along each window, in proportion to its halo, so that the least is
// computed twice. The last window gets more, to fill vectors.
std::vector<int64_t> wanted_spans(const Layer& layer, int64_t positions, int64_t lanes) {
  constexpr double kRowBias = 4;
  std::vector<double> weights;
  double volume = 1;
  int shared = 0;
  for (const Phases& window : layer.windows) {
    const bool is_last = &window == &layer.windows.back();
    const auto halo = static_cast<double>(window.halo());
    weights.push_back(is_last ? kRowBias * std::max(halo, 1.0) : halo);
    if (weights.back() == 0) continue;
    volume *= weights.back();
    ++shared;
  }
  const double scale = std::pow(static_cast<double>(positions) / volume, 1.0 / shared);
  std::vector<int64_t> spans;
  for (size_t k = 0; k < weights.size(); ++k) {
    const int64_t least = layer.windows[k].halo() + (k + 1 == weights.size() ? lanes : 1);
    spans.push_back(std::max(static_cast<int64_t>(weights[k] * scale), least));
  }
  return spans;
}

int64_t volume_of(std::span<const int64_t> spans) {
  int64_t volume = 1;
  for (const int64_t span : spans) volume = std::min(volume * span, kMaxElements);
  return volume;
}

// Fits tiles of cells to the shape, from the last window to the batch, in a panel of `positions`.
Grid cell_grid(const Stage& contraction, const Layer& layer, const OverlapAdd& form,
               const std::vector<int64_t>& spans) {
  const ContractionAxes at{.rank = layer.windows.size()};
  const Shape all = contraction.all_extents();
  const int64_t blocks = (layer.features + form.features - 1) / form.features;
  const Dim groups = all[ContractionAxes::kGroup];

  Shape extents = {blocks}, tile = {1};
  Dim room = form.positions;
  for (size_t k = at.rank; k-- > 0;) {
    const int64_t halo = layer.windows[k].halo();
    const Dim& input = all[at.input(k)];
    // What the outer windows do not need is at least spans[k]. A whole axis has no halo.
    const Dim span = floor_div(room, volume_of(std::span(spans).first(k)));
    const Dim limit = select(at_most(input, span), span + halo + 1, span - halo);
    extents.insert(extents.begin(), cell_count(contraction, k));
    tile.insert(tile.begin(), even_tile(extents.front(), limit));
    room = floor_div(room, clamp(input, 1, tile.front() + halo));
  }
  extents.insert(extents.begin(), {all[ContractionAxes::kBatch], groups});
  tile.insert(tile.begin(), {even_tile(extents.front(), room), 1});

  // Until every thread has a few tasks, cut the blocks of features, which repeats only the copy
  // into the panel; then the batch; then the first window, which repeats its halo.
  const Dim wanted_tasks = 4 * thread_count() - 3;
  const auto cut = [&](size_t axis, int64_t least) {
    Shape counts = Grid::of(extents, tile).counts;
    counts[axis] = 1;
    const Dim pieces = ceil_div(wanted_tasks, max(product(counts), 1));
    const Dim shorter = even_tile(extents[axis], max(ceil_div(extents[axis], pieces), least));
    tile[axis] = min(tile[axis], shorter);
  };
  tile.back() = blocks;
  cut(tile.size() - 1, 1);
  cut(ContractionAxes::kBatch, 1);
  cut(2, 8 * layer.windows.front().halo() + (at.rank == 1 ? 8 * form.lanes : 1));
  return Grid::of(std::move(extents), std::move(tile));
}

Stage packing_stage(const Stage& contraction, const Layer& layer, const OverlapAdd& form,
                    Program& program) {
  const ContractionAxes at{.rank = layer.windows.size()};
  const int64_t block_rows = form.features * layer.taps;
  const Shape extents = {contraction.extents[ContractionAxes::kGroup],
                         ceil_div(layer.features, form.features), ceil_div(block_rows, form.rows),
                         layer.channels, form.rows};
  const Dim in_block = Dim::axis(2) * form.rows + Dim::axis(4);
  const Dim row = Dim::axis(1) * block_rows + in_block;

  Index source(contraction.all_extents().size(), 0);
  source[ContractionAxes::kGroup] = Dim::axis(0);
  source[at.channel()] = Dim::axis(3);
  Dim rest = row;
  for (size_t k = at.rank; k-- > 0; rest = floor_div(rest, layer.windows[k].taps)) {
    source[at.tap(k)] = floor_mod(rest, layer.windows[k].taps);
  }
  source[ContractionAxes::kFeature] = rest;
  const Dim present = both(less(in_block, block_rows), less(row, layer.features * layer.taps));
  return pack_weights(contraction, extents, source, present, program);
}

}  // namespace

std::optional<OverlapAddPlan> plan_overlap_add(const Stage& original, Program& program,
                                               const Machine& machine) {
  OverlapAdd form;
  form.lanes = static_cast<int>(machine.vector_bytes / original.sum().factors[0].type().bytes());
  form.vectors = 2;
  const Stage contraction =
      can_fold_phases(original, form.lanes) ? fold_phases(original, form.lanes) : original;
  const std::optional<Layer> layer = static_layer(contraction);
  if (!layer) return std::nullopt;
  choose_rows(form, *layer, machine);

  // The panel and one block's products share the cache with the weights and the output.
  const int64_t position_bytes =
      (layer->channels + round_up(form.features * layer->taps, form.rows)) * layer->element_bytes;
  const int64_t fitting = std::min(machine.cache_bytes * 5 / 8 / position_bytes, kAmplePositions);
  const std::vector<int64_t> spans = wanted_spans(*layer, fitting, form.lanes);
  const int64_t positions =
      round_up(std::max(fitting, volume_of(spans)), int64_t{form.vectors} * form.lanes);
  const Phases& last = layer->windows.back();
  const int64_t row_cells =
      positions / volume_of(std::span(spans).first(spans.size() - 1)) + last.halo() + 1;
  if (positions * position_bytes + row_cells * last.stride * layer->element_bytes >
      kMaxScratchBytes) {
    return std::nullopt;
  }
  form.positions = static_cast<int>(positions);
  form.row_cells = static_cast<int>(row_cells);

  const ContractionAxes at{.rank = layer->windows.size()};
  const Shape all = contraction.all_extents();
  Dim multiplies = all[ContractionAxes::kBatch] * all[ContractionAxes::kGroup] * layer->features *
                   layer->taps * (layer->channels + 8);
  for (size_t k = 0; k < at.rank; ++k) multiplies *= all[at.input(k)];

  const Grid grid = cell_grid(contraction, *layer, form, spans);
  Stage packing = packing_stage(contraction, *layer, form, program);
  Call call =
      make_call(with_packed_weights(contraction, packing), grid, std::make_shared<OverlapAdd>(form),
                less(0, product(contraction.extents)), multiplies * (160 / form.lanes), program);
  return OverlapAddPlan{.packing = std::move(packing), .call = std::move(call)};
}

}  // namespace fluorite::cpu
