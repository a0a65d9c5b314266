// The sizes of an overlap-add's tiles.

#include <algorithm>
#include <functional>
#include <numeric>

#include "generators/packing.h"
#include "generators/phases.h"
#include "schedules/cpu/overlap_add.h"
#include "schedules/cpu/panel.h"
#include "schedules/cpu/product_model.h"

namespace fluorite::cpu {
namespace {

// What to plan for where the model leaves the number open.
constexpr int64_t kAssumedChannels = 512, kAssumedFeatures = 96;

struct Layer {
  int64_t channels = 0, features = 0, taps = 1;
  DType type;
  std::vector<Phases> windows;
};

std::optional<Layer> read_layer(const Stage& contraction) {
  const Reduction& sum = contraction.sum();
  const ContractionAxes at{.rank = sum.windows.size()};
  const Shape extents = contraction.all_extents();
  Layer layer{.channels = extents[at.channel()].constant().value_or(kAssumedChannels),
              .features = extents[ContractionAxes::kFeature].constant().value_or(kAssumedFeatures),
              .type = sum.factors[0].type()};
  for (size_t k = 0; k < at.rank; ++k) {
    layer.taps *=
        layer.windows.emplace_back(sum.windows[k], extents[at.tap(k)].constant().value_or(0)).taps;
  }
  const bool has_work = layer.channels > 0 && layer.features > 0 && layer.taps > 0;
  return has_work && sum.factors[0].type().is_float() ? std::optional(layer) : std::nullopt;
}

int64_t position_bytes(const OverlapAdd& form, const Layer& layer) {
  return (layer.channels + round_up(form.features * layer.taps, form.registers.rows)) *
         static_cast<int64_t>(layer.type.bytes());
}

// A register tile is needed wherever any of the first window's taps in it is.
double skipped_share(const OverlapAdd& form, const Layer& layer) {
  const int64_t taps = layer.windows.front().taps, rows = form.registers.rows;
  const int64_t rows_per_tap = form.features * layer.taps / taps;
  const double further_taps =
      static_cast<double>(rows - std::gcd(rows, rows_per_tap)) / static_cast<double>(rows_per_tap);
  return taps == 1 ? 1 : std::max(1 - further_taps / static_cast<double>(taps - 1), 0.0);
}

// The register tile and the block of features that take the fewest cycles, counting those that go
// to rows and positions that do not exist, and to halos.
OverlapAdd choose_form(const Layer& layer, const std::vector<PanelAxis>& axes,
                       const ProductModel& model, const Machine& machine, Choices& choices) {
  const auto form_with = [&](int vectors, int rows, int features) {
    OverlapAdd form;
    form.registers = tallest_register_tile(layer.type, vectors, machine);
    form.registers.rows = rows;
    form.features = features;
    return form;
  };
  const auto cost = [&](int vectors, int rows, int features) {
    const OverlapAdd form = form_with(vectors, rows, features);
    const int64_t computed = layer.features / features * round_up(features * layer.taps, rows) +
                             round_up(layer.features % features * layer.taps, rows);
    const Panel panel(axes, position_bytes(form, layer), form.registers.lanes, machine, choices);
    // Among equals, the smaller block stays nearer in the caches.
    return std::pair(model.cost(form.registers, computed, panel.positions()) *
                         panel.overlap(skipped_share(form, layer)),
                     features);
  };
  const auto heights = [&](int vectors) {
    return counting_down(tallest_register_tile(layer.type, vectors, machine).rows);
  };
  const auto blocks = [&](int rows) {
    return counting_down(std::min<int64_t>(layer.features, rows));
  };
  const auto least_for_rows = [&](int vectors, int rows) {
    return least_cost(blocks(rows), std::bind_front(cost, vectors, rows));
  };
  const int vectors = choices.choose("vectors", {2, 4, 3, 1}, [&](int width) {
    return least_cost(heights(width), std::bind_front(least_for_rows, width));
  });
  const int rows =
      choices.choose("rows", heights(vectors), std::bind_front(least_for_rows, vectors));
  return form_with(vectors, rows,
                   choices.choose("features", blocks(rows), std::bind_front(cost, vectors, rows)));
}

PanelAxis panel_axis(const Stage& contraction, const Layer& layer, size_t k) {
  const ContractionAxes at{.rank = layer.windows.size()};
  const Phases& window = layer.windows[k];
  const Dim lead = cell_lead(contraction, k);
  // A cell that straddles two inputs' shares may need one more of them.
  const std::optional<int64_t> offset =
      floor_mod(contraction.sum().windows[k].pad - lead, window.stride).constant();
  const int64_t reach = (window.taps - 1) * window.dilation;
  const int64_t halo =
      offset == 0 ? window.halo() : (reach - offset.value_or(1) + window.stride) / window.stride;
  return {.cells = ceil_div(contraction.extents[at.output(k)] + lead, window.stride),
          .halo = halo,
          .positions = contraction.all_extents()[at.input(k)]};
}

Stage packing_stage(const Stage& contraction, const Layer& layer, const OverlapAdd& form,
                    Program& program) {
  const ContractionAxes at{.rank = layer.windows.size()};
  const int64_t block_rows = form.features * layer.taps;
  const Dim& all_features = contraction.extents[ContractionAxes::kFeature];
  const Shape extents = {contraction.extents[ContractionAxes::kGroup],
                         ceil_div(all_features, form.features),
                         ceil_div(block_rows, form.registers.rows),
                         contraction.sum().extents.front(), form.registers.rows};
  const Dim in_block = Dim::axis(2) * form.registers.rows + Dim::axis(4);
  const Dim first_feature = Dim::axis(1) * form.features;
  const Dim features = min(all_features - first_feature, form.features);

  Index source(contraction.all_extents().size(), 0);
  source[ContractionAxes::kGroup] = Dim::axis(0);
  source[at.channel()] = Dim::axis(3);
  Dim rest = in_block;
  for (size_t k = at.rank; k-- > 1; rest = floor_div(rest, layer.windows[k].taps)) {
    source[at.tap(k)] = floor_mod(rest, layer.windows[k].taps);
  }
  source[ContractionAxes::kFeature] = first_feature + floor_mod(rest, features);
  source[at.tap(0)] = floor_div(rest, features);
  const Dim present = less(in_block, features * layer.taps);
  return pack_weights(contraction, extents, source, present, program);
}

}  // namespace

Dim cell_lead(const Stage& contraction, size_t window) {
  const std::vector<Window>& windows = contraction.sum().windows;
  return window + 1 == windows.size() ? 0 : floor_mod(windows[window].pad, windows[window].stride);
}

std::optional<ContractionPlan> plan_overlap_add(const Stage& original, Program& program,
                                                const Machine& machine, Choices& choices) {
  const int64_t lanes = tallest_register_tile(original.sum().factors[0].type(), 1, machine).lanes;
  const Stage contraction =
      can_fold_phases(original, lanes) ? fold_phases(original, lanes) : original;
  const std::optional<Layer> layer = read_layer(contraction);
  if (!layer) return std::nullopt;

  const ContractionAxes at{.rank = layer->windows.size()};
  const Shape all = contraction.all_extents();
  std::vector<PanelAxis> axes;
  Dim positions = all[ContractionAxes::kBatch];
  for (size_t k = 0; k < at.rank; ++k) {
    axes.push_back(panel_axis(contraction, *layer, k));
    positions *= all[at.input(k)];
  }

  const int64_t groups = all[ContractionAxes::kGroup].constant().value_or(1);
  const ProductModel model({.positions = positions,
                            .depth = layer->channels,
                            .lines = layer->channels,
                            .weights = groups * layer->features * layer->taps * layer->channels},
                           program, machine);
  OverlapAdd form = choose_form(*layer, axes, model, machine, choices);
  const Panel panel(axes, position_bytes(form, *layer), lanes, machine, choices);
  if (!panel.fits() || layer->windows.back().stride > kMaxPanelBytes / machine.vector_bytes) {
    return std::nullopt;
  }
  form.positions = static_cast<int>(panel.positions());
  form.channels = static_cast<int>(layer->channels);

  const Dim serves = at_most(all[at.channel()], layer->channels);
  const Grid grid = panel.grid(contraction, ceil_div(all[ContractionAxes::kFeature], form.features),
                               kMaxElements);
  const Stage packing = packing_stage(contraction, *layer, form, program);
  const Dim multiplies = positions * all[ContractionAxes::kGroup] * all[ContractionAxes::kFeature] *
                         layer->taps * (all[at.channel()] + 8);
  ContractionPlan plan{.packing = packing, .serves = serves};
  for (const auto& [tile, when] : model.variants(form.registers)) {
    form.registers = tile;
    plan.calls.push_back(make_call(with_packed_weights(contraction, packing), grid,
                                   std::make_shared<OverlapAdd>(form),
                                   both(both(serves, when), less(0, product(contraction.extents))),
                                   multiplies * (160 / lanes), program));
  }
  return plan;
}

}  // namespace fluorite::cpu
