#include "schedules/cpu/overlap_add.h"

#include <fmt/format.h>

#include <ranges>

#include "generators/arithmetic.h"
#include "generators/phases.h"
#include "generators/strict.h"
#include "schedules/pipeline.h"

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::RDom;
using Halide::Region;
using Halide::TailStrategy;
using Halide::Var;

constexpr int kMaxUnrolled = 16;

// One task's share of one window.
struct Span {
  Phases phases;
  Expr pad;
  Expr first_input, inputs;
  Expr first_output, outputs;
};

// Which tap of a window is the `nth` of those that reach u = output + pad, and what it reads.
struct Tap {
  Expr number, input, exists;
};

// Of u = cell * stride + rest.
Tap nth_tap(const Phases& window, const Expr& cell, const Expr& rest, const Expr& nth) {
  const int stride = narrow(window.stride);
  const Expr phase = rest % stride;
  const int spacing = narrow(window.spacing), step = narrow(window.tap_step);
  const Expr number = phase / spacing * narrow(window.inverse) % step + nth * step;
  return {.number = number,
          .input = cell + rest / stride - number * narrow(window.dilation) / stride,
          .exists = phase % spacing == 0 && number < narrow(window.taps)};
}

// The Funcs of one task. Loops over runs of output are, innermost first: each window, from the
// back; the batch; the feature in its block; the block.
class Task {
 public:
  Task(const OverlapAdd& form, const TiledStage& part, PipelineBuilder& pipeline)
      : form_(form),
        registers_(form.registers),
        stage_(part.stage),
        translate_(pipeline.translator()),
        axes_{.rank = stage_.sum().windows.size()},
        type_(halide_type(stage_.sum().factors[0].type())),
        tile_(locate_tile(translate_, part.grid, pipeline.task())),
        channels_(extent(axes_.channel())),
        pitch_(registers_.pitch(form.positions)),
        panel_("panel", type_, int64_t{pitch_} * form.channels) {
    positions_ = tile_.extent[ContractionAxes::kBatch];
    for (size_t k = 0; k < axes_.rank; ++k) {
      const Span& span = spans_.emplace_back(span_of(k));
      positions_ *= span.inputs;
      taps_ *= narrow(span.phases.taps);
    }
    block_tiles_ = (form.features * taps_ + registers_.rows - 1) / registers_.rows;
  }

  void define() {
    fill_panel();
    Scratch products = multiply();
    Scratch run = add_up_run(products);
    const RDom loops = finish(run);
    products.func.compute_at(translate_.output(), loops[loops.dimensions() - 1]);
    run.func.compute_at(translate_.output(), loops.z);
  }

 private:
  Expr extent(size_t axis) const { return translate_.index(stage_.all_extents()[axis]); }

  Span span_of(size_t k) const {
    const Window& window = stage_.sum().windows[k];

    const int stride = narrow(window.stride);
    Span span{.phases = Phases(window, stage_.all_extents()[axes_.tap(k)].constant().value_or(1)),
              .pad = translate_.index(window.pad)};
    const Expr start = tile_.origin[2 + k] * stride - translate_.index(cell_lead(stage_, k));
    const Expr end = min(start + tile_.extent[2 + k] * stride, extent(axes_.output(k)));
    span.first_output = max(start, 0);
    span.outputs = end - span.first_output;

    const int reach = narrow((span.phases.taps - 1) * window.dilation);
    const Expr last_input = min((end - 1 + span.pad) / stride, extent(axes_.input(k)) - 1);
    span.first_input = max(ceil_div(start + span.pad - reach, stride), 0);
    span.inputs = max(last_input + 1 - span.first_input, 0);
    return span;
  }

  Point tile_point() const {
    Point at(stage_.all_extents().size(), 0);
    at[ContractionAxes::kGroup] = tile_.origin[ContractionAxes::kGroup];
    return at;
  }

  void fill_panel() {
    // The product reads whole register tiles. Stale bits past the end could be slow denormals.
    const RDom slack(0, registers_.width(), 0, channels_, "slack");
    panel_(slack.y * pitch_ + positions_ + slack.x) = cast(type_, 0);
    last_update(panel_.func.compute_root()).vectorize(slack.x);

    Region ranges;
    for (const Span& span : std::views::reverse(spans_)) ranges.emplace_back(0, span.inputs);
    ranges.emplace_back(0, tile_.extent[ContractionAxes::kBatch]);
    ranges.emplace_back(0, channels_);
    const RDom r(ranges, "copy");
    const int rank = narrow(std::ssize(spans_));

    Point at = tile_point();
    at[ContractionAxes::kBatch] = tile_.origin[ContractionAxes::kBatch] + r[rank];
    at[axes_.channel()] = r[rank + 1];
    Expr position = r[rank];
    for (int k = 0; k < rank; ++k) {
      at[axes_.input(k)] = spans_[k].first_input + r[rank - 1 - k];
      position = position * spans_[k].inputs + r[rank - 1 - k];
    }
    panel_(r[rank + 1] * pitch_ + position) = translate_.value(stage_.sum().factors[0], at);
    last_update(panel_.func).vectorize(r.x, registers_.lanes, TailStrategy::GuardWithIf);
  }

  Expr block_at(const Expr& turn) const { return tile_.origin.back() + turn; }

  Expr features_in(const Expr& block) const {
    const Dim& features = stage_.extents[ContractionAxes::kFeature];
    if (floor_mod(features, form_.features) == 0) return form_.features;
    return min(translate_.index(features) - block * form_.features, form_.features);
  }

  // Whether any of `count` positions from `first` reaches this task's outputs through one of the
  // first window's taps in a register tile. Much of that window's halo does not.
  Expr is_needed(const Expr& first, int count, const Expr& tile, const Expr& block) const {
    const Span& span = spans_.front();
    const int stride = narrow(span.phases.stride), dilation = narrow(span.phases.dilation);
    const auto tap_of = [&](const Expr& row) {
      return row / (taps_ / narrow(span.phases.taps)) / features_in(block);
    };
    const Expr least_tap = tap_of(tile * registers_.rows),
               most_tap = tap_of((tile + 1) * registers_.rows - 1);
    const Expr start = span.first_output + span.pad;
    const Expr begin = ceil_div(start - most_tap * dilation, stride) - span.first_input;
    const Expr end =
        (start + span.outputs - 1 - least_tap * dilation) / stride + 1 - span.first_input;
    Expr slice = 1;
    for (const Span& inner : spans_ | std::views::drop(1)) slice *= inner.inputs;
    return tile_.extent[ContractionAxes::kBatch] > 1 ||
           (first + count > begin * slice && first < end * slice);
  }

  // products(row * pitch + position, block). A row is the first window's tap, a feature, and the
  // other windows' taps.
  Scratch multiply() const {
    const int width = registers_.width();
    Scratch products("products", type_, int64_t{pitch_} * block_tiles_ * registers_.rows, 1);
    const Expr turn = products.outer_vars[0], block = block_at(turn);
    const Expr blocks = ceil_div(extent(ContractionAxes::kFeature), form_.features);

    const Var x("x"), y("y"), tile_x("tile_x"), tile_y("tile_y"), in_task("in_task");
    const RDom channel(0, channels_, "channel");
    const Expr weight_tile =
        (tile_.origin[ContractionAxes::kGroup] * blocks + block_at(in_task)) * block_tiles_ +
        tile_y;
    Func sum("sum");
    sum(x, y, tile_x, tile_y, in_task) +=
        panel_(channel * pitch_ + tile_x * width + x) *
        translate_.element(stage_.sum().factors[1],
                           (weight_tile * channels_ + channel) * registers_.rows + y);

    RDom r({{0, width}, {0, registers_.rows}, {0, block_tiles_}, {0, ceil_div(positions_, width)}},
           "product");
    r.where(r.z * registers_.rows < features_in(block) * taps_);
    if (spans_.size() > 1 && spans_.front().phases.halo() > 0)
      r.where(is_needed(r.w * width, width, r.z, block));
    products((r.z * registers_.rows + r.y) * pitch_ + r.w * width + r.x, {turn}) =
        sum(r.x, r.y, r.w, r.z, turn);

    registers_.schedule(sum, products.func, r);
    return products;
  }

  // run(cell * stride + phase, the loops over runs): the sums for one vector of cells.
  Scratch add_up_run(const Scratch& products) const {
    const Span& last = spans_.back();
    const int rank = narrow(std::ssize(spans_)), stride = narrow(last.phases.stride),
              lanes = registers_.lanes;
    Scratch run("run", type_, int64_t{lanes} * stride, rank + 3);

    const Var lane("lane"), phase("phase");
    std::vector<Var> vars = {lane, phase};
    for (int k = 0; k < rank + 3; ++k) vars.emplace_back(fmt::format("loop{}", k));
    const auto loop = [&](int k) { return vars[2 + k]; };

    Region ranges;
    for (const Span& span : std::views::reverse(spans_)) {
      ranges.emplace_back(0, narrow(span.phases.taps_per_phase()));
    }
    RDom nth(ranges, "tap");
    Expr product_row = 0, position = loop(rank), in_row;
    for (int k = 0; k < rank; ++k) {
      const Span& span = spans_[k];
      const bool is_last = k + 1 == rank;
      const Tap tap =
          is_last ? nth_tap(span.phases, tile_.origin[2 + k] + loop(0) * lanes + lane,
                            phase + span.pad, nth.x)
                  : nth_tap(span.phases, 0, span.first_output + loop(rank - 1 - k) + span.pad,
                            nth[rank - 1 - k]);
      const Expr input = tap.input - span.first_input;
      in_row = is_below(input, span.inputs);
      nth.where(is_last ? tap.exists : tap.exists && in_row);
      product_row = product_row * narrow(span.phases.taps) + tap.number;
      if (k == 0)
        product_row = product_row * features_in(block_at(loop(rank + 2))) + loop(rank + 1);
      position = position * span.inputs + input;
    }
    Func total("total");
    total(vars) = cast(type_, 0);
    total(vars) = strict::add(
        total(vars), only_if(in_row, products(product_row * pitch_ + position, {loop(rank + 2)})));

    const RDom r(0, lanes, 0, stride, "cell");
    Point args = {r.x, r.y};
    args.insert(args.end(), run.outer_vars.begin(), run.outer_vars.end());
    run(r.x * stride + r.y, run.outer_vars) = total(args);

    last_update(run.func).vectorize(r.x);
    total.vectorize(lane).update().vectorize(lane);
    bound_outer_extents(total, 2);
    if (stride > kMaxUnrolled) {
      total.compute_at(run.func, r.y);
      return run;
    }
    // With the phases unrolled, their taps are constants and their stores interleave.
    run.func.update().unroll(r.y);
    std::vector<Halide::VarOrRVar> order = {lane, nth.x, phase};
    for (int k = 1; k < rank; ++k) order.emplace_back(nth[k]);
    total.compute_at(run.func, run.func.args()[1])
        .unroll(phase)
        .update()
        .reorder(order)
        .unroll(phase);
    if (last.phases.taps <= int64_t{4} * kMaxUnrolled) total.update().unroll(nth.x);
    return run;
  }

  RDom finish(const Scratch& run) const {
    const Span& last = spans_.back();
    const int rank = narrow(std::ssize(spans_)), stride = narrow(last.phases.stride),
              lanes = registers_.lanes;
    Region ranges = {{0, lanes}, {0, stride}, {0, ceil_div(last.outputs, lanes * stride)}};
    for (const Span& span : std::views::reverse(spans_) | std::views::drop(1))
      ranges.emplace_back(0, span.outputs);
    ranges.emplace_back(0, tile_.extent[ContractionAxes::kBatch]);
    ranges.emplace_back(0, form_.features);
    ranges.emplace_back(0, tile_.extent.back());
    RDom r(ranges, "output");
    const Expr in_run = r.y * lanes + r.x, in_row = r.z * lanes * stride + in_run;
    const Expr block = block_at(r[rank + 4]);
    r.where(r[rank + 3] < features_in(block));
    r.where(Halide::likely(in_row < last.outputs));

    Point at = tile_point(), runs;
    at[ContractionAxes::kBatch] = tile_.origin[ContractionAxes::kBatch] + r[rank + 2];
    at[ContractionAxes::kFeature] = block * form_.features + r[rank + 3];
    for (int k = 0; k < rank; ++k) {
      at[axes_.output(k)] =
          spans_[k].first_output + (k + 1 < rank ? Expr(r[rank + 1 - k]) : in_row);
    }
    for (int k = 2; k <= rank + 4; ++k) runs.emplace_back(r[k]);

    Halide::Stage store =
        translate_.store(stage_, at, translate_.finish(stage_, at, run(in_run, runs)), r);
    store.vectorize(r.x).never_partition_all();
    if (stride <= 2) store.unroll(r.y);
    return r;
  }

  const OverlapAdd& form_;
  const RegisterTile& registers_;
  const Stage& stage_;
  Translator& translate_;
  ContractionAxes axes_;
  Halide::Type type_;
  TileBounds tile_;
  Expr channels_;
  int pitch_;  // Between the rows of the panel, and of the products.
  Scratch panel_;
  std::vector<Span> spans_;
  Expr positions_;
  int taps_ = 1;
  int block_tiles_ = 0;
};

}  // namespace

void OverlapAdd::define(const Routine& routine, PipelineBuilder& pipeline) const {
  Task(*this, routine.parts.front(), pipeline).define();
}

}  // namespace fluorite::cpu
