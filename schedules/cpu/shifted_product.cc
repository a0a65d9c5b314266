#include "schedules/cpu/shifted_product.h"

#include <fmt/format.h>

#include <ranges>

#include "generators/arithmetic.h"
#include "generators/strict.h"
#include "schedules/cpu/masks.h"
#include "schedules/cpu/products.h"
#include "schedules/pipeline.h"

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::RDom;
using Halide::Region;
using Halide::TailStrategy;
using Halide::Var;

// Up to this stride, it pays to load every input and shuffle.
constexpr int kMaxShuffledStride = 4;
constexpr int kMaxUnrolledTaps = 5;
constexpr size_t kBatch = ContractionAxes::kBatch, kGroup = ContractionAxes::kGroup,
                 kFeature = ContractionAxes::kFeature;

// One task's share of one window.
struct Span {
  Window window;
  Planes planes;
  Expr first_output, outputs, cells;
};

class Task {
 public:
  Task(const ShiftedProduct& form, const TiledStage& part, PipelineBuilder& pipeline)
      : form_(form),
        registers_(form.registers),
        stage_(part.stage),
        pipeline_(pipeline),
        translate_(pipeline.translator()),
        axes_{.rank = stage_.sum().windows.size()},
        rank_(static_cast<int>(axes_.rank)),
        type_(halide_type(stage_.sum().factors[0].type())),
        tile_(locate_tile(translate_, part.grid, pipeline.task())),
        pitch_(registers_.pitch(form.positions)) {
    for (size_t k = 0; k < axes_.rank; ++k) {
      const Window& window = stage_.sum().windows[k];
      const Planes planes(window, stage_.all_extents()[axes_.tap(k)].constant().value_or(1));
      const Expr outputs = tile_.extent[2 + k];
      spans_.push_back(
          {window, planes, tile_.origin[2 + k], outputs, outputs + narrow(planes.halo())});
      planes_ *= narrow(planes.count);
      taps_ *= narrow(planes.taps);
    }
  }

  void define() {
    Scratch panel = fill_panel();
    std::optional<Scratch> weights;
    if (!form_.packed) weights = copy_weights();

    const Expr chunks = max(ceil_div(extent(axes_.channel()), form_.channels), 1);
    Point last_output = {tile_.extent[kBatch] - 1};
    for (const Span& span : spans_) last_output.push_back(span.outputs - 1);
    const RDom r({{0, registers_.width()},
                  {0, registers_.rows},
                  {0, position_of(last_output) / registers_.width() + 1},
                  {0, tile_.extent.back()},
                  {0, chunks}},
                 "product");
    Scratch totals("totals", type_, int64_t{pitch_} * form_.blocks * registers_.rows);
    const Expr at = (r.w * registers_.rows + r.y) * pitch_ + r.z * registers_.width() + r.x;
    const Func sum = multiply(panel, weights);
    totals(at) = add(strict::select(r[4] == 0, cast(type_, 0), totals(at)),
                     pipeline_.opaque(sum(r.x, r.y, r.z, r.w, r[4])));

    registers_.schedule(sum, totals.func.compute_root(), r);
    panel.func.compute_at(totals.func, r[4]);
    if (weights) weights->func.compute_at(totals.func, r.w);
    finish(totals);
  }

 private:
  Expr extent(size_t axis) const { return translate_.index(stage_.all_extents()[axis]); }

  Expr channels_in(const Expr& chunk) const {
    if (floor_mod(stage_.sum().extents.front(), form_.channels) == 0 &&
        stage_.sum().extents.front().constant().value_or(0) > 0) {
      return form_.channels;
    }
    return min(extent(axes_.channel()) - chunk * form_.channels, form_.channels);
  }

  // Within a plane, of a batch index and each window's cell.
  Expr position_of(const Point& cell) const {
    Expr position = cell.front();
    for (int k = 0; k < rank_; ++k) position = position * spans_[k].cells + cell[k + 1];
    return position;
  }

  Point tile_point() const {
    Point at(stage_.all_extents().size(), 0);
    at[kGroup] = tile_.origin[kGroup];
    return at;
  }

  // Appends a loop for each window, the last innermost.
  template <typename Extent>
  void add_loops(Region& ranges, const Extent& extent_of) const {
    for (const Span& span : std::views::reverse(spans_)) ranges.emplace_back(0, extent_of(span));
  }

  // The input, or zero outside it, for each element of a run along the last window. `loop` holds
  // the variables of `copy_loops`.
  Expr padded_input(const Point& loop, int lanes, const Expr& element, const Expr& chunk) const {
    Point at = tile_point();
    at[kBatch] = tile_.origin[kBatch] + loop[rank_ + 1];
    at[axes_.channel()] = chunk * form_.channels + loop[2 * rank_ + 2];
    Dim inside = 1;
    for (int k = 0; k < rank_; ++k) {
      const Window& window = spans_[k].window;
      const Expr cell = loop[rank_ - k] * (k + 1 < rank_ ? 1 : lanes);
      at[axes_.input(k)] = (spans_[k].first_output + cell) * narrow(window.stride) +
                           loop[2 * rank_ + 1 - k] * narrow(window.dilation) -
                           translate_.index(window.pad);
      inside =
          both(inside, in_range(Dim::axis(axes_.input(k)), stage_.all_extents()[axes_.input(k)]));
    }
    const size_t last = axes_.input(rank_ - 1);
    at[last] += element;
    const Scalar& data = stage_.sum().factors[0];
    const Scalar padded =
        select(inside, only_when(data, inside), Scalar::constant(data.type(), 0.0));
    return translate_.value(with_uniform_loads_unmasked(padded, last), at);
  }

  // Innermost first: the lane, each window's cells, the batch, each window's planes, the channel.
  RDom copy_loops(int lanes, const Expr& chunk) const {
    Region ranges = {{0, lanes}};
    add_loops(ranges, [&](const Span& span) {
      return &span == &spans_.back() ? ceil_div(span.cells, lanes) : span.cells;
    });
    ranges.emplace_back(0, tile_.extent[kBatch]);
    add_loops(ranges, [](const Span& span) { return narrow(span.planes.count); });
    ranges.emplace_back(0, form_.channels);
    RDom r(ranges, "copy");
    r.where(r[2 * rank_ + 2] < channels_in(chunk));
    return r;
  }

  // panel((channel * planes + plane) * pitch + position, chunk).
  Scratch fill_panel() const {
    Scratch panel("panel", type_, int64_t{pitch_} * planes_ * form_.channels, 1);
    const Expr chunk = panel.outer_vars[0];

    // The product reads whole register tiles. Stale bits past the end could be slow denormals.
    Point past_the_end(axes_.rank + 1, 0);
    past_the_end.front() = tile_.extent[kBatch];
    RDom slack(0, registers_.width(), 0, form_.channels * planes_, "slack");
    slack.where(slack.y < channels_in(chunk) * planes_);
    panel(slack.y * pitch_ + position_of(past_the_end) + slack.x, {chunk}) = cast(type_, 0);
    last_update(panel.func).vectorize(slack.x);

    // A row's last vector runs into the next row, which is written after it.
    const int stride = narrow(spans_.back().window.stride);
    const int lanes = stride <= kMaxShuffledStride ? registers_.lanes : 1;
    const RDom r = copy_loops(lanes, chunk);
    Point cell = {r[rank_ + 1]};
    Expr plane = r[2 * rank_ + 2];
    for (int k = 0; k < rank_; ++k) {
      cell.push_back(r[rank_ - k] * (k + 1 < rank_ ? 1 : lanes));
      plane = plane * narrow(spans_[k].planes.count) + r[2 * rank_ + 1 - k];
    }

    // Halide finds a Func's bounds exactly only if its arguments are plain loop variables.
    std::vector<Var> vars = {Var("element")};
    Point args = {r.x * stride};
    for (int k = 1; k <= r.dimensions(); ++k) {
      vars.emplace_back(fmt::format("loop{}", k));
      args.push_back(k < r.dimensions() ? Expr(r[k]) : chunk);
    }
    Func run("run");
    run(vars) = padded_input(Point(vars.begin(), vars.end()), lanes, vars.front(), vars.back());
    panel(plane * pitch_ + position_of(cell) + r.x, {chunk}) = run(args);

    last_update(panel.func).vectorize(r.x);
    if (stride > 1 && lanes > 1) {
      run.compute_at(panel.func, r.y).bound(vars.front(), 0, lanes * stride);
      bound_outer_extents(run, 1);
      run.vectorize(vars.front(), lanes).unroll(vars.front());
    }
    return panel;
  }

  // The taps, the chunk's channels, and then `outer`.
  RDom term_loops(const Expr& chunk, const Region& outer) const {
    Region ranges;
    add_loops(ranges, [](const Span& span) { return narrow(span.planes.taps); });
    ranges.emplace_back(0, form_.channels);
    ranges.insert(ranges.end(), outer.begin(), outer.end());
    RDom r(ranges, "term");
    r.where(r[rank_] < channels_in(chunk));
    return r;
  }

  Expr term_number(const RDom& r) const {
    Expr number = r[rank_];
    for (int k = 0; k < rank_; ++k)
      number = number * narrow(spans_[k].planes.taps) + r[rank_ - 1 - k];
    return number;
  }

  // weights(row * terms in a chunk + term, block, chunk).
  Scratch copy_weights() const {
    const int terms = form_.channels * taps_;
    Scratch weights("weights", type_, int64_t{terms} * registers_.rows, 2);
    const Expr block = weights.outer_vars[0], chunk = weights.outer_vars[1];
    const RDom r = term_loops(chunk, {{0, registers_.rows}});
    const Expr row = r[rank_ + 1];

    Point at = tile_point();
    at[kFeature] = min((tile_.origin.back() + block) * registers_.rows + row, extent(kFeature) - 1);
    at[axes_.channel()] = chunk * form_.channels + r[rank_];
    for (int k = 0; k < rank_; ++k) at[axes_.tap(k)] = r[rank_ - 1 - k];
    weights(row * terms + term_number(r), {block, chunk}) =
        translate_.value(stage_.sum().factors[1], at);
    if (taps_ == 1)
      last_update(weights.func).vectorize(r[rank_], registers_.lanes, TailStrategy::GuardWithIf);
    return weights;
  }

  // sum(position, row, tile of positions, block, chunk).
  Func multiply(const Scratch& panel, const std::optional<Scratch>& weights) const {
    const Var x("x"), y("y"), tile_x("tile_x"), block("block"), chunk("chunk");
    const RDom r = term_loops(chunk, {});
    Point shifts = {0};
    Expr plane = r[rank_];
    for (int k = 0; k < rank_; ++k) {
      const int count = narrow(spans_[k].planes.count);
      plane = plane * count + r[rank_ - 1 - k] % count;
      shifts.push_back(r[rank_ - 1 - k] / count * narrow(spans_[k].planes.shift));
    }
    const Expr weight =
        weights ? (*weights)(y * form_.channels * taps_ + term_number(r), {block, chunk})
                : packed_weight(block, chunk * form_.channels * taps_ + term_number(r), y);
    Func sum("sum");
    accumulate(
        sum(x, y, tile_x, block, chunk), stage_.sum().multiply,
        panel(plane * pitch_ + position_of(shifts) + tile_x * registers_.width() + x, {chunk}),
        weight, pipeline_);
    if (spans_.back().planes.taps <= kMaxUnrolledTaps) sum.update().unroll(r.x);
    return sum;
  }

  Expr packed_weight(const Expr& block, const Expr& term, const Expr& row) const {
    const Expr blocks = ceil_div(extent(kFeature), registers_.rows);
    const Expr number = tile_.origin[kGroup] * blocks + tile_.origin.back() + block;
    return translate_.element(
        stage_.sum().factors[1],
        (number * extent(axes_.channel()) * taps_ + term) * registers_.rows + row);
  }

  void finish(const Scratch& totals) const {
    const Expr first_feature = tile_.origin.back() * registers_.rows;
    Region ranges;
    add_loops(ranges, [](const Span& span) { return span.outputs; });
    ranges.emplace_back(0, tile_.extent[kBatch]);
    ranges.emplace_back(
        0, min(tile_.extent.back() * registers_.rows, extent(kFeature) - first_feature));
    const RDom r(ranges, "output");

    Point at = tile_point(), cell = {r[rank_]};
    at[kBatch] = tile_.origin[kBatch] + r[rank_];
    at[kFeature] = first_feature + r[rank_ + 1];
    for (int k = 0; k < rank_; ++k) {
      at[axes_.output(k)] = spans_[k].first_output + cell.emplace_back(r[rank_ - 1 - k]);
    }
    const Expr sum = totals(r[rank_ + 1] * pitch_ + position_of(cell));
    translate_.store(stage_, at, translate_.finish(stage_, at, sum), r)
        .vectorize(r.x, registers_.lanes, TailStrategy::GuardWithIf);
  }

  const ShiftedProduct& form_;
  const RegisterTile& registers_;
  const Stage& stage_;
  PipelineBuilder& pipeline_;
  Translator& translate_;
  ContractionAxes axes_;
  int rank_;
  Halide::Type type_;
  TileBounds tile_;
  int pitch_;  // Between the planes of the panel, and the rows of the totals.
  std::vector<Span> spans_;
  int planes_ = 1, taps_ = 1;
};

}  // namespace

void ShiftedProduct::define(const Routine& routine, PipelineBuilder& pipeline) const {
  Task(*this, routine.parts.front(), pipeline).define();
}

}  // namespace fluorite::cpu
