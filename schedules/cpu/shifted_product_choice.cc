// The sizes of a shifted product's tiles.

#include <algorithm>
#include <functional>
#include <numeric>

#include "generators/packing.h"
#include "schedules/cpu/panel.h"
#include "schedules/cpu/product_model.h"
#include "schedules/cpu/shifted_product.h"

namespace fluorite::cpu {
namespace {

constexpr int64_t kMostPanelRows = 192;

RegisterTile choose_registers(const Stage& contraction, int64_t most_features,
                              const ProductModel& model, const Machine& machine, Choices& choices) {
  const auto tile_with = [&](int vectors, int64_t rows) {
    RegisterTile tile =
        tallest_register_tile(contraction.sum().factors[0].type(), vectors, machine);
    tile.rows = static_cast<int>(std::min<int64_t>(tile.rows, rows));
    return tile;
  };
  const auto heights = [&](int vectors) {
    return counting_down(tile_with(vectors, most_features).rows);
  };
  const auto cost = [&](int vectors, int rows) {
    return model.cost(tile_with(vectors, rows), most_features, kMaxElements);
  };
  const int vectors = choices.choose("vectors", {2, 4, 3, 1}, [&](int width) {
    return least_cost(heights(width), std::bind_front(cost, width));
  });
  return tile_with(vectors,
                   choices.choose("rows", heights(vectors), std::bind_front(cost, vectors)));
}

Stage packing_stage(const Stage& contraction, int64_t rows, Program& program) {
  const ContractionAxes at{.rank = contraction.sum().windows.size()};
  const Shape all = contraction.all_extents();
  const Dim& features = all[ContractionAxes::kFeature];
  Shape extents = {all[ContractionAxes::kGroup], ceil_div(features, rows), all[at.channel()]};
  Index source(all.size(), 0);
  source[ContractionAxes::kGroup] = Dim::axis(0);
  source[at.channel()] = Dim::axis(2);
  for (size_t k = 0; k < at.rank; ++k) {
    source[at.tap(k)] = Dim::axis(extents.size());
    extents.push_back(all[at.tap(k)]);
  }
  source[ContractionAxes::kFeature] = Dim::axis(1) * rows + Dim::axis(extents.size());
  extents.emplace_back(rows);
  return pack_weights(contraction, extents, source,
                      less(source[ContractionAxes::kFeature], features), program);
}

bool has_constant_weights(const Stage& contraction, const Program& program) {
  const Shape all = contraction.all_extents();
  const Dim size =
      all[ContractionAxes::kGroup] * all[ContractionAxes::kFeature] * contraction.sum().extents[0];
  return program.is_constant({.extents = {size}, .value = contraction.sum().factors[1]});
}

}  // namespace

Planes::Planes(const Window& window, int64_t taps) : taps(taps) {
  const int64_t common = std::gcd(window.stride, window.dilation);
  count = std::min(window.stride / common, taps);
  shift = window.dilation / common;
  // A wide halo would waste more than a copy for each tap does.
  if (halo() > 8 * taps) count = taps;
}

std::optional<ContractionPlan> plan_shifted_product(const Stage& contraction, Program& program,
                                                    const Machine& machine, Choices& choices) {
  const Reduction& sum = contraction.sum();
  const ContractionAxes at{.rank = sum.windows.size()};
  const Shape all = contraction.all_extents();
  const auto most = [&](size_t axis) {
    return std::clamp<int64_t>(program.facts.range(all[axis]).most, 1, kMaxElements);
  };

  std::vector<PanelAxis> axes;
  int64_t taps = 1, planes = 1;
  Dim positions = all[ContractionAxes::kBatch];
  for (size_t k = 0; k < at.rank; ++k) {
    if (!all[at.tap(k)].constant()) return std::nullopt;
    const Planes along(sum.windows[k], most(at.tap(k)));
    axes.push_back({.cells = all[at.output(k)],
                    .halo = along.halo(),
                    .positions = all[at.output(k)] + along.halo()});
    positions *= axes.back().positions;
    taps *= along.taps;
    planes *= along.count;
  }

  ShiftedProduct form;
  // A chunk's weights for one register tile should stay in the first-level cache.
  const int64_t chunk_terms = choices.choose("chunk_terms", {576, 288, 1152, 96});
  // Enough features that copying the panel costs little beside multiplying it.
  const int64_t ample_features = choices.choose("most_features", {192, 384, 96, 48});
  const int64_t channels = most(at.channel());
  const int64_t chunk_limit =
      std::max<int64_t>(std::min(chunk_terms / taps, kMostPanelRows / planes), 1);
  const int64_t chunks = round_up(channels, chunk_limit) / chunk_limit;
  form.channels = static_cast<int>(round_up(channels, chunks) / chunks);
  const auto known = [&](size_t axis) { return all[axis].constant().value_or(1); };
  const ProductModel model(
      {.positions = positions,
       .depth = form.channels * taps,
       .lines = form.channels * planes,
       .weights = known(ContractionAxes::kGroup) * known(ContractionAxes::kFeature) *
                  known(at.channel()) * taps},
      program, machine);
  form.registers =
      choose_registers(contraction, most(ContractionAxes::kFeature), model, machine, choices);
  const int64_t rows = form.registers.rows;
  form.blocks = static_cast<int>(
      round_up(std::min(most(ContractionAxes::kFeature), ample_features), rows) / rows);

  const int64_t position_bytes = (form.channels * planes + form.blocks * rows) *
                                 static_cast<int64_t>(sum.factors[0].type().bytes());
  const Panel panel(axes, position_bytes, form.registers.lanes, machine, choices);
  if (!panel.fits() || taps > kMaxPanelBytes / machine.vector_bytes) return std::nullopt;
  form.positions = static_cast<int>(panel.positions());
  form.packed = has_constant_weights(contraction, program);

  std::optional<Stage> packing;
  if (form.packed) packing = packing_stage(contraction, rows, program);
  const Grid grid =
      panel.grid(contraction, ceil_div(all[ContractionAxes::kFeature], rows), form.blocks);
  const Dim cost =
      product(contraction.extents) * (all[at.channel()] * taps + 8) * (160 / form.registers.lanes);
  ContractionPlan plan{.packing = packing};
  for (const auto& [tile, when] : model.variants(form.registers)) {
    form.registers = tile;
    plan.calls.push_back(
        make_call(packing ? with_packed_weights(contraction, *packing) : contraction, grid,
                  std::make_shared<ShiftedProduct>(form),
                  both(when, less(0, product(contraction.extents))), cost, program));
  }
  return plan;
}

}  // namespace fluorite::cpu
