#include "schedules/cuda/gather.h"

#include "generators/arithmetic.h"
#include "schedules/cuda/indexing.h"
#include "schedules/pipeline.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;
using Halide::RDom;

constexpr int kBanks = 32;

struct Cell {
  Expr row, column;
};

Cell min(const Cell& a, const Cell& b) {
  return {Halide::min(a.row, b.row), Halide::min(a.column, b.column)};
}

// A block's tile of a transposition.
class Tile {
 public:
  Tile(const TiledStage& part, const Translator& translate)
      : part_(part),
        translate_(translate),
        height_(translate.index(part.grid.tile[0])),
        width_(translate.index(part.grid.tile[1])) {}

  // How many times all of the threads must take a cell to cover it.
  Expr steps() const { return (height_ * width_ + kThreads - 1) / kThreads; }

  // The last step may reach past the tile.
  Cell cell(bool runs_down, const Expr& thread, const Expr& step) const {
    if (runs_down) return {thread % height_, thread / height_ + step * (kThreads / height_)};
    const Expr position = step * kThreads + thread;
    return {position / width_, position % width_};
  }

  // The same, but whole warps that would fall past the tile repeat part of it.
  Cell cell_within(bool runs_down, const Expr& thread, const Expr& step) const {
    if (runs_down) return min(cell(true, thread, step), corner());
    return cell(false, Halide::min(step * kThreads + thread, height_ * width_ - 1), 0);
  }

  // The last cell of the tile that is also inside the stage.
  Cell last_cell(const Expr& block) const {
    const Point origin = tile_origin(translate_, part_.grid, block);
    return min(corner(), {translate_.index(part_.grid.extents[0] - 1) - origin[0],
                          translate_.index(part_.grid.extents[1] - 1) - origin[1]});
  }

  Point point(const Expr& block, const Cell& cell) const {
    const Point origin = tile_origin(translate_, part_.grid, block);
    const std::span<const Dim> extents = part_.stage.extents;
    Point at = unflatten(translate_, extents.first(extents.size() - 1), origin[0] + cell.row);
    at.push_back(origin[1] + cell.column);
    return at;
  }

  // Row-major, but skipping a word each time that a column would return to its first bank. That
  // falls between warps that run along rows, so neither direction has a bank conflict.
  Expr slot(const Cell& cell, int element_bytes) const {
    const int banks = kBanks * 4 / element_bytes;
    const Expr common_factor = min(width_ & -width_, banks);
    return cell.row * width_ + cell.column + cell.row * common_factor / banks;
  }

 private:
  Cell corner() const { return {height_ - 1, width_ - 1}; }

  const TiledStage& part_;
  const Translator& translate_;
  Expr height_, width_;
};

}  // namespace

void Stream::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const auto& [stage, grid] = routine.parts.front();
  Translator& translate = pipeline.translator();
  RDom r(0, unroll, 0, kThreads, 0, translate.index(grid.tiles()), "point");
  const Expr first = r.z * (unroll * kThreads) + r.y, count = translate.index(grid.extents[0]);
  r.where(first < count);
  // Repeating the last point leaves no branch between a thread's loads.
  const Expr position = unroll == 1 ? first : min(first + r.x * kThreads, count - 1);
  const Point at = unflatten(translate, stage.extents, position);

  translate.store(stage, at, translate.value(stage.value, at), r)
      .unroll(r.x)
      .gpu_threads(r.y)
      .gpu_blocks(r.z)
      .never_partition_all();
}

void Transpose::define(const Routine& routine, PipelineBuilder& pipeline) const {
  const TiledStage& part = routine.parts.front();
  const Stage& stage = part.stage;
  Translator& translate = pipeline.translator();
  const Tile tile(part, translate);

  RDom out(0, tile.steps(), 0, kThreads, 0, translate.index(part.grid.tiles()), "cell");
  const Cell stored = tile.cell(!loads_run_down, out.y, out.x), last = tile.last_cell(out.z);
  out.where(stored.row <= last.row && stored.column <= last.column);

  std::vector<Halide::Func> copies;
  const auto copy = [&](const Scalar& load) -> Expr {
    // Whole words, since bytes that lie a few apart can share a bank.
    const Halide::Type type = halide_type(load.type());
    const Halide::Type word = type.with_bits(std::max(type.bits(), 32));
    Scratch shared("tile", word, capacity + kThreads, 1);
    const Expr block = shared.outer_vars[0];
    const RDom in(0, unroll, 0, (tile.steps() + unroll - 1) / unroll, 0, kThreads, "copy");
    // Repeating cells at the edges leaves no branch between a thread's loads.
    const Cell cell = tile.cell_within(loads_run_down, in.z, in.y * unroll + in.x);
    const Point at = tile.point(block, min(cell, tile.last_cell(block)));
    shared(tile.slot(cell, word.bytes()), {block}) =
        cast(word, translate.value(load, at, {}, translate.condition(stage.when, at)));

    shared.func.update().allow_race_conditions().unroll(in.x).gpu_threads(in.z);
    shared.func.update().never_partition_all();
    copies.push_back(shared.func);
    return cast(type, shared(tile.slot(stored, word.bytes()), {out.z}));
  };

  const size_t columns = stage.extents.size() - 1, rows = columns - 1;
  const Point at = tile.point(out.z, stored);
  const Expr value = translate.value(stage.value, at, [&](const Scalar& node) {
    const bool crosses = node->access && (loads_run_down ? runs_across(node, rows, columns)
                                                         : runs_across(node, columns, rows));
    return crosses && std::ssize(copies) < tiles ? copy(node) : Expr();
  });
  translate.store(stage, at, value, out).gpu_threads(out.y).gpu_blocks(out.z).never_partition_all();
  for (Halide::Func& shared : copies) {
    shared.compute_at(translate.output(), out.z).store_in(Halide::MemoryType::GPUShared);
  }
}

}  // namespace fluorite::cuda
