// The sizes of an overlap-add's tiles.

#include <algorithm>
#include <cmath>

#include "generators/packing.h"
#include "generators/phases.h"
#include "schedules/cpu/overlap_add.h"
#include "schedules/cpu/panel.h"

namespace fluorite::cpu {
namespace {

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
void choose_rows(OverlapAdd& form, const Layer& layer, const RegisterTile& tallest) {
  constexpr int64_t kMostBlockRows = 112;
  double least_cost = INFINITY;
  for (RegisterTile tile = tallest; tile.rows >= 1; --tile.rows) {
    for (int features = 1; features <= std::min<int64_t>(layer.features, tile.rows); ++features) {
      if (features > 1 && features * layer.taps > kMostBlockRows) break;
      const double cost =
          tile.cost(layer.features / features * round_up(features * layer.taps, tile.rows) +
                    round_up(layer.features % features * layer.taps, tile.rows));
      if (cost >= least_cost) continue;
      least_cost = cost;
      form.registers = tile;
      form.features = features;
    }
  }
}

Stage packing_stage(const Stage& contraction, const Layer& layer, const OverlapAdd& form,
                    Program& program) {
  const ContractionAxes at{.rank = layer.windows.size()};
  const int64_t block_rows = form.features * layer.taps;
  const Shape extents = {
      contraction.extents[ContractionAxes::kGroup], ceil_div(layer.features, form.features),
      ceil_div(block_rows, form.registers.rows), layer.channels, form.registers.rows};
  const Dim in_block = Dim::axis(2) * form.registers.rows + Dim::axis(4);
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

std::optional<ContractionPlan> plan_overlap_add(const Stage& original, Program& program,
                                                const Machine& machine) {
  const RegisterTile tallest = tallest_register_tile(original.sum().factors[0].type(), machine);
  const int64_t lanes = tallest.lanes;
  const Stage contraction =
      can_fold_phases(original, lanes) ? fold_phases(original, lanes) : original;
  const std::optional<Layer> layer = static_layer(contraction);
  if (!layer) return std::nullopt;
  OverlapAdd form;
  choose_rows(form, *layer, tallest);

  const ContractionAxes at{.rank = layer->windows.size()};
  const Shape all = contraction.all_extents();
  std::vector<PanelAxis> axes;
  Dim multiplies = all[ContractionAxes::kBatch] * all[ContractionAxes::kGroup] * layer->features *
                   layer->taps * (layer->channels + 8);
  for (size_t k = 0; k < at.rank; ++k) {
    axes.push_back({.cells = cell_count(contraction, k),
                    .halo = layer->windows[k].halo(),
                    .positions = all[at.input(k)]});
    multiplies *= all[at.input(k)];
  }

  // The panel and one block's products share the cache with the weights and the output.
  const int64_t position_bytes =
      (layer->channels + round_up(form.features * layer->taps, form.registers.rows)) *
      layer->element_bytes;
  const Panel panel(axes, std::min(machine.cache_bytes * 5 / 8 / position_bytes, kAmplePositions),
                    lanes);
  if (panel.positions() > kMaxPanelBytes / position_bytes ||
      panel.row_cells() > kMaxPanelBytes / layer->element_bytes / layer->windows.back().stride) {
    return std::nullopt;
  }
  form.positions = static_cast<int>(panel.positions());
  form.row_cells = static_cast<int>(panel.row_cells());

  const int64_t blocks = round_up(layer->features, form.features) / form.features;
  Stage packing = packing_stage(contraction, *layer, form, program);
  Call call = make_call(with_packed_weights(contraction, packing),
                        panel.grid(contraction, blocks, blocks), std::make_shared<OverlapAdd>(form),
                        less(0, product(contraction.extents)), multiplies * (160 / lanes), program);
  return ContractionPlan{.packing = std::move(packing), .call = std::move(call)};
}

}  // namespace fluorite::cpu
