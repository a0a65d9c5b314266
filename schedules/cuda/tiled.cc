#include <cmath>

#include "generators/strict.h"
#include "schedules/cuda/passes.h"
#include "schedules/cuda/product_tile.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::MemoryType;
using Halide::RDom;
using Halide::Var;

// The float32 in a 32-byte sector of global memory.
constexpr int kSector = 8;

// The Funcs of one block. The depth is walked in passes, one for each tap or one for them all; each
// pass in chunks; and each chunk in steps.
class Block {
 public:
  Block(const Tiled& form, const TiledStage& part, PipelineBuilder& pipeline)
      : form_(form),
        stage_(part.stage),
        axes_(stage_),
        pipeline_(pipeline),
        translate_(pipeline.translator()),
        across_(form.tile.columns / form.thread_columns),
        down_(form.tile.rows / form.thread_rows),
        product_(form.tile, threads(), part, translate_),
        block_(product_.block()) {}

  void define() {
    Func data = data_panel(), weights = weight_panel();
    const RDom depth = multiply(data, weights);
    pipeline_.add_pass(private_array_pass(total_, form_.thread_rows * form_.thread_columns));
    share_totals();
    if (form_.repairs) repair();
    total_.compute_at(product_.finish()).store_in(MemoryType::Register);

    spread(data, form_.tile.columns, 1, form_.data_by_depth);
    spread(weights, form_.tile.rows, form_.tile.packed ? kQuad : 1, form_.weights_by_depth);
    data.compute_at(total_, depth.y);
    // One barrier serves both, and their loads are in flight together.
    weights.compute_at(total_, depth.y).compute_with(data, thread_);
  }

 private:
  int threads() const { return across_ * down_ * form_.tile.slices; }
  int steps() const { return form_.chunk / form_.tile.slices; }  // That a thread takes in a chunk.
  Expr slice_of(const Expr& thread) const { return thread / (across_ * down_); }
  int taps() const { return static_cast<int>(axes_.taps()); }
  Expr channels() const { return translate_.index(axes_.channels()); }
  Expr pass_depth() const { return channels() * (form_.spans_taps ? taps() : 1); }

  // A thread's rows and columns come in quads, spaced so that a warp's quads are adjacent.
  Expr column_quad(const Expr& nth, const Expr& thread) const {
    return nth * across_ + thread % across_;
  }
  Expr row_quad(const Expr& nth, const Expr& thread) const {
    return nth * down_ + thread / across_ % down_;
  }

  Expr depth_in_pass() const { return chunk_ * form_.chunk + step_; }

  Point term_at(const Expr& row, const Expr& column) const {
    Point at = product_.point(row, column);
    at[axes_.channel()] = form_.spans_taps ? depth_in_pass() % channels() : depth_in_pass();
    at[axes_.tap()] = form_.spans_taps ? depth_in_pass() / channels() : pass_;
    return at;
  }

  Func panel(const std::string& name, const Scalar& factor, const Point& at,
             const Expr& exists) const {
    const Expr value = translate_.value(factor, at, {}, exists);
    Func copy(name);
    copy(line_, step_, chunk_, pass_, block_) =
        strict::select(exists, value, cast(value.type(), 0));
    return copy;
  }

  Expr has_depth() const {
    const bool is_whole = !form_.spans_taps && floor_mod(axes_.channels(), form_.chunk) == 0;
    return is_whole ? Halide::Internal::const_true() : depth_in_pass() < pass_depth();
  }

  Func data_panel() const {
    const Point at = term_at(0, line_);
    return panel(
        "data", stage_.sum().factors[0], at,
        product_.has_column(line_) && translate_.condition(stage_.sum().when, at) && has_depth());
  }

  Func weight_panel() const {
    return panel("weights", stage_.sum().factors[1], term_at(line_, 0),
                 form_.tile.packed ? Halide::Internal::const_true()
                                   : product_.has_row(line_) && has_depth());
  }

  // Shares out the copying of a panel among the threads, `lanes` lines at a time.
  void spread(Func& panel, int lines, int lanes, bool by_depth) const {
    const int run = by_depth ? kSector : 1, width = std::min(lines / lanes, threads() / run);
    const Var near("near"), far("far"), beside("beside");
    panel.store_in(MemoryType::GPUShared)
        .bound(line_, 0, lines)
        .bound(step_, 0, form_.chunk)
        // Threads that copy along the depth would otherwise all write to one bank.
        .align_storage(line_, lines + (by_depth ? kQuad : 0))
        .split(line_, line_, lane_, lanes)
        .split(line_, line_, beside, width)
        .split(step_, step_, far, threads() / width, Halide::TailStrategy::GuardWithIf)
        .split(far, far, near, run)
        .reorder(lane_, step_, line_, near, beside, far)
        .fuse(near, beside, thread_)
        .fuse(thread_, far, thread_)
        .gpu_threads(thread_)
        .unroll(step_)
        .unroll(line_)
        .never_partition_all();
    if (lanes > 1) panel.vectorize(lane_);
  }

  RDom multiply(const Func& data, const Func& weights) {
    RDom depth(0, steps(), 0, (pass_depth() + form_.chunk - 1) / form_.chunk, 0,
               form_.spans_taps ? 1 : taps(), "depth");
    if (!form_.spans_taps) {
      Point at = product_.point(0, 0);
      at[axes_.tap()] = depth.z;
      depth.where(translate_.condition(axes_.has_tap(), at));
    }

    const Expr step = slice_of(thread_) * steps() + step_;
    Func own_data("own_data"), own_weights("own_weights");
    own_data(lane_, quad_, thread_, step_, chunk_, pass_, block_) =
        data(column_quad(quad_, thread_) * kQuad + lane_, step, chunk_, pass_, block_);
    own_weights(lane_, quad_, thread_, step_, chunk_, pass_, block_) =
        weights(row_quad(quad_, thread_) * kQuad + lane_, step, chunk_, pass_, block_);
    accumulate(total_(lane_, quad_, row_, thread_, block_), stage_.sum().multiply,
               own_data(lane_, quad_, thread_, depth.x, depth.y, depth.z, block_),
               own_weights(row_ % kQuad, row_ / kQuad, thread_, depth.x, depth.y, depth.z, block_));

    total_.update().reorder(lane_, quad_, row_, depth.x, thread_, depth.y, depth.z).unroll(depth.x);
    for (Halide::Stage loops : {Halide::Stage(total_), total_.update()}) {
      loops.vectorize(lane_).unroll(quad_).unroll(row_).gpu_threads(thread_).never_partition_all();
    }
    for (Func own : {own_data, own_weights}) {
      own.compute_at(total_, depth.x).vectorize(lane_).unroll(quad_);
    }
    return depth;
  }

  // Of a thread's nth row.
  Expr row_of(const Expr& nth, const Expr& thread) const {
    return row_quad(nth / kQuad, thread) * kQuad + nth % kQuad;
  }

  // The loops over `total_`'s arguments.
  RDom own_sums() const {
    return {0, kQuad, 0, form_.thread_columns / kQuad, 0, form_.thread_rows, 0, threads()};
  }

  Halide::Stage share(const Func& sums, const RDom& own) {
    product_.sum(slice_of(own.w), row_of(own.z, own.w), column_quad(own.y, own.w), own.x) =
        sums(own.x, own.y, own.z, own.w, block_);
    Halide::Stage update = product_.sums().update(product_.sums().num_update_definitions() - 1);
    return update.allow_race_conditions().gpu_threads(own.w).never_partition_all();
  }

  void share_totals() {
    const RDom own = own_sums();
    share(total_, own).vectorize(own.x).unroll(own.y).unroll(own.z);
  }

  // The panels hold zeros where a term is left out, and a zero times infinity is a NaN that the
  // true sum lacks. So a thread that has any NaN adds up its sums again, term by term.
  void repair() {
    RDom own = own_sums();
    Expr all = cast(total_.type(), 0);
    for (int row = 0; row < form_.thread_rows; ++row) {
      for (int column = 0; column < form_.thread_columns; ++column) {
        all = strict::add(all, total_(column % kQuad, column / kQuad, row, own.w, block_));
      }
    }
    // On the bits, since Halide 21 removes a loop whose body is under strict::is_nan.
    own.where(strict::bits(all) << 1 > strict::bits(strict::constant(all.type(), INFINITY)) << 1);
    const Expr column = column_quad(quad_, thread_) * kQuad + lane_;
    const auto in_slice = [&](const Expr& channel, const Expr& tap) {
      const Expr depth = form_.spans_taps ? tap * channels() + channel : channel;
      return depth % form_.chunk / steps() == slice_of(thread_);
    };
    const ProductTile::DirectSum exact =
        product_.direct_sum({lane_, quad_, row_, thread_}, row_of(row_, thread_), column, in_slice);
    share(exact.func, own);
    pipeline_.add_pass(hoist_tests_pass());
  }

  const Tiled& form_;
  const Stage& stage_;
  MatrixAxes axes_;
  PipelineBuilder& pipeline_;
  Translator& translate_;
  int across_, down_;  // The threads along each side of the tile.
  ProductTile product_;
  Var lane_{"lane"}, quad_{"quad"}, row_{"row"};  // Of a thread's own sums.
  // A panel's line is a column of the data, or a row of the weights.
  Var block_, thread_{"thread"}, line_{"line"}, step_{"step"}, chunk_{"chunk"}, pass_{"pass"};
  Func total_{"total"};
};

}  // namespace

void Tiled::define(const Routine& routine, PipelineBuilder& pipeline) const {
  Block(*this, routine.parts.front(), pipeline).define();
}

}  // namespace fluorite::cuda
