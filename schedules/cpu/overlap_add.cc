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

int narrow(int64_t value) { return static_cast<int>(value); }
Expr ceil_div(const Expr& a, int b) { return (a + b - 1) / b; }

// One task's share of one window.
struct Span {
  Phases phases;
  Expr pad, first_cell, cells;
  Expr first_input, inputs;
  Expr first_output, outputs;
};

// Which tap of a window is the `nth` of those that reach u = output + pad, and what it reads.
struct Tap {
  Expr number, input, exists;
};

Tap nth_tap(const Phases& window, const Expr& cell, const Expr& phase, const Expr& nth) {
  const int spacing = narrow(window.spacing), step = narrow(window.tap_step);
  const Expr number = phase / spacing * narrow(window.inverse) % step + nth * step;
  return {.number = number,
          .input = cell - number * narrow(window.dilation) / narrow(window.stride),
          .exists = phase % spacing == 0 && number < narrow(window.taps)};
}

// The Funcs of one task. Loops over output rows are, innermost first: each window but the last,
// from the back; the batch; the feature in its block; the block.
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
        channels_(constant_extent(axes_.channel())),
        pitch_(registers_.pitch(form.positions)),
        panel_("panel", type_, int64_t{pitch_} * channels_) {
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
    Scratch row = add_up_row(products);
    const RDom loops = finish(row);
    products.func.compute_at(translate_.output(), loops[loops.dimensions() - 1]);
    row.func.compute_at(translate_.output(), loops[1]);
  }

 private:
  int constant_extent(size_t axis) const {
    return narrow(stage_.all_extents()[axis].constant().value_or(0));
  }

  Span span_of(size_t k) const {
    const Window& window = stage_.sum().windows[k];
    const Shape extents = stage_.all_extents();
    const int stride = narrow(window.stride);
    Span span{.phases = Phases(window, constant_extent(axes_.tap(k))),
              .pad = translate_.index(window.pad),
              .first_cell = translate_.index(first_cell(stage_, k)) + tile_.origin[2 + k],
              .cells = tile_.extent[2 + k]};
    const Expr end_cell = span.first_cell + span.cells;
    span.first_input = max(span.first_cell - narrow(span.phases.halo()), 0);
    span.inputs =
        max(min(end_cell, translate_.index(extents[axes_.input(k)])) - span.first_input, 0);
    span.first_output = max(span.first_cell * stride - span.pad, 0);
    span.outputs = min(end_cell * stride - span.pad, translate_.index(extents[axes_.output(k)])) -
                   span.first_output;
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

  Expr features_in(const Expr& block) const {
    const int features = constant_extent(ContractionAxes::kFeature);
    if (features % form_.features == 0) return form_.features;
    return min(features - block * form_.features, form_.features);
  }

  // products(row * pitch + position, block), where a row is a feature and a tap.
  Scratch multiply() const {
    const int width = registers_.width();
    Scratch products("products", type_, int64_t{pitch_} * block_tiles_ * registers_.rows, 1);
    const Expr block = products.outer_vars[0];
    const int blocks =
        (constant_extent(ContractionAxes::kFeature) + form_.features - 1) / form_.features;

    const Var x("x"), y("y"), tile_x("tile_x"), tile_y("tile_y"), in_block("in_block");
    const RDom channel(0, channels_, "channel");
    const Expr weight_tile =
        (tile_.origin[ContractionAxes::kGroup] * blocks + in_block) * block_tiles_ + tile_y;
    Func sum("sum");
    sum(x, y, tile_x, tile_y, in_block) +=
        panel_(channel * pitch_ + tile_x * width + x) *
        translate_.element(stage_.sum().factors[1],
                           (weight_tile * channels_ + channel) * registers_.rows + y);

    RDom r({{0, width}, {0, registers_.rows}, {0, block_tiles_}, {0, ceil_div(positions_, width)}},
           "product");
    r.where(r.z * registers_.rows < features_in(block) * taps_);
    products((r.z * registers_.rows + r.y) * pitch_ + r.w * width + r.x, {block}) =
        sum(r.x, r.y, r.w, r.z, block);

    registers_.schedule(sum, products.func, r);
    return products;
  }

  // row((cell - first cell) * stride + phase, the loops over rows).
  Scratch add_up_row(const Scratch& products) const {
    const Span& last = spans_.back();
    const int rank = narrow(std::ssize(spans_)), stride = narrow(last.phases.stride);
    Scratch row("row", type_, int64_t{form_.row_cells + registers_.lanes} * stride, rank + 2);

    const Var lane("lane"), phase("phase"), vector("vector");
    std::vector<Var> vars = {lane, phase, vector};
    for (int k = 0; k < rank + 2; ++k) vars.emplace_back(fmt::format("row{}", k));
    const auto row_var = [&](int k) { return vars[3 + k]; };

    Region ranges;
    for (const Span& span : std::views::reverse(spans_)) {
      ranges.emplace_back(0, narrow(span.phases.taps_per_phase()));
    }
    RDom nth(ranges, "tap");
    Expr product_row = row_var(rank), position = row_var(rank - 1), in_row;
    for (int k = 0; k < rank; ++k) {
      const Span& span = spans_[k];
      const int s = narrow(span.phases.stride);
      const Expr u = k + 1 < rank ? span.first_output + row_var(rank - 2 - k) + span.pad : Expr();
      const Tap tap = u.defined()
                          ? nth_tap(span.phases, u / s, u % s, nth[rank - 1 - k])
                          : nth_tap(span.phases, span.first_cell + vector * registers_.lanes + lane,
                                    phase, nth.x);
      const Expr input = tap.input - span.first_input;
      in_row = is_below(input, span.inputs);
      nth.where(u.defined() ? tap.exists && in_row : tap.exists);
      product_row = product_row * narrow(span.phases.taps) + tap.number;
      position = position * span.inputs + input;
    }
    Func total("total");
    total(vars) = cast(type_, 0);
    total(vars) = strict::add(total(vars), only_if(in_row, products(product_row * pitch_ + position,
                                                                    {row_var(rank + 1)})));

    const RDom r(0, registers_.lanes, 0, stride, 0, ceil_div(last.cells, registers_.lanes), "cell");
    Point args = {r.x, r.y, r.z};
    args.insert(args.end(), row.outer_vars.begin(), row.outer_vars.end());
    row((r.z * registers_.lanes + r.x) * stride + r.y, row.outer_vars) = total(args);

    last_update(row.func).vectorize(r.x);
    total.vectorize(lane).update().vectorize(lane);
    if (stride > kMaxUnrolled) {
      total.compute_at(row.func, r.y);
      return row;
    }
    // With the phases unrolled, their taps are constants and their stores interleave.
    row.func.update().unroll(r.y);
    std::vector<Halide::VarOrRVar> order = {lane, nth.x, phase};
    for (int k = 1; k < rank; ++k) order.emplace_back(nth[k]);
    total.compute_at(row.func, r.z).unroll(phase).update().reorder(order).unroll(phase);
    if (last.phases.taps <= int64_t{4} * kMaxUnrolled) total.update().unroll(nth.x);
    return row;
  }

  RDom finish(const Scratch& row) const {
    const int rank = narrow(std::ssize(spans_));
    Region ranges;
    for (const Span& span : std::views::reverse(spans_)) ranges.emplace_back(0, span.outputs);
    ranges.emplace_back(0, tile_.extent[ContractionAxes::kBatch]);
    ranges.emplace_back(0, form_.features);
    ranges.emplace_back(0, tile_.extent.back());
    RDom r(ranges, "output");
    const Expr block = tile_.origin.back() + r[rank + 2];
    r.where(r[rank + 1] < features_in(block));

    Point at = tile_point(), rows;
    at[ContractionAxes::kBatch] = tile_.origin[ContractionAxes::kBatch] + r[rank];
    at[ContractionAxes::kFeature] = block * form_.features + r[rank + 1];
    for (int k = 0; k < rank; ++k) at[axes_.output(k)] = spans_[k].first_output + r[rank - 1 - k];
    for (int k = 1; k <= rank + 1; ++k) rows.emplace_back(r[k]);
    rows.push_back(block);

    const Span& last = spans_.back();
    const Expr in_row =
        at[axes_.output(rank - 1)] + last.pad - last.first_cell * narrow(last.phases.stride);
    translate_.store(stage_, at, translate_.finish(stage_, at, row(in_row, rows)), r)
        .vectorize(r.x, registers_.lanes, TailStrategy::GuardWithIf);
    return r;
  }

  const OverlapAdd& form_;
  const RegisterTile& registers_;
  const Stage& stage_;
  Translator& translate_;
  ContractionAxes axes_;
  Halide::Type type_;
  TileBounds tile_;
  int channels_;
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
