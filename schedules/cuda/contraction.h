#pragma once

#include <optional>

#include "schedules/cuda/blocks.h"

// Schedules for a stage in matrix form. A block computes one tile of one product, leaves it in
// shared memory, and then applies the epilogue in the order that suits the output's layout. The
// grid's axes are the group, the columns, the phase and the rows.
namespace fluorite::cuda {

// The elements in one 16-byte access of float32.
inline constexpr int kQuad = 4;

struct MatrixTile {
  int rows = 1, columns = kWarp;
  int slices = 1;  // Each has its own sums, over its share of the depth. The epilogue adds them up.
  int run = 1;     // So many rows are neighbours in the output, and go to neighbouring threads.
  int unroll = 1;  // Of the epilogue.
  // Whether the weights have been packed: rows innermost, and zeros up to whole tiles and chunks.
  bool packed = false;

  std::vector<Knob> knobs(const std::vector<Knob>& others) const;
};

// An implicit GEMM. A chunk of the depth at a time, the block copies both factors into shared
// memory, and each thread multiplies them into a tile of registers.
struct Tiled final : Schedule {
  MatrixTile tile;
  int thread_rows = kQuad, thread_columns = kQuad;
  int chunk = 8;
  bool spans_taps = false;  // Whether a chunk runs on from one tap's channels into the next's.
  // Whether neighbouring threads copy along the depth, because that is how the factor is stored.
  bool data_by_depth = false, weights_by_depth = false;
  // Whether a term that is left out must not count as a zero, which a weight may turn into NaN.
  bool repairs = false;

  std::string_view name() const override { return "tiled"; }
  std::vector<Knob> knobs() const override {
    return tile.knobs({{"thread_rows", thread_rows},
                       {"thread_columns", thread_columns},
                       {"chunk", chunk},
                       {"spans_taps", spans_taps},
                       {"data_by_depth", data_by_depth},
                       {"weights_by_depth", weights_by_depth},
                       {"repairs", repairs}});
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

// For so few rows that copying the data would cost more than it saves. Each thread takes all of one
// column, and reads both factors through the cache.
struct Narrow final : Schedule {
  MatrixTile tile;
  int unrolled_channels = 1;
  bool unrolls_taps = false;

  std::string_view name() const override { return "narrow"; }
  std::vector<Knob> knobs() const override {
    return tile.knobs({{"unrolled_channels", unrolled_channels}, {"unrolls_taps", unrolls_taps}});
  }
  void define(const Routine& routine, PipelineBuilder& pipeline) const override;
};

struct ContractionPlan {
  std::optional<Stage> packing;  // Of the weights, to run first.
  std::vector<Piece> pieces;     // Each needs a launch of its own, and one runs at any shape.
};

// Nothing for integers, or for a contraction that has no matrix form.
std::optional<ContractionPlan> plan_contraction(const Stage& contraction, Program& program,
                                                const Machine& machine, Choices& choices);

}  // namespace fluorite::cuda
