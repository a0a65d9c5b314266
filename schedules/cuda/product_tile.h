#pragma once

#include "generators/matrix_form.h"
#include "schedules/cuda/contraction.h"
#include "schedules/pipeline.h"

namespace fluorite::cuda {

// Defines `sum` as starting from zero, and adding a * b.
void accumulate(Halide::FuncRef sum, Op multiply, const Halide::Expr& a, const Halide::Expr& b);

// What contraction.h's schedules have in common: where a block's tile lies, its sums in shared
// memory, and the epilogue. Rows and columns count from the tile's corner.
class ProductTile {
 public:
  ProductTile(const MatrixTile& tile, int threads, const TiledStage& part, Translator& translate);

  // The variable that Funcs which are computed per block should have last.
  const Halide::Var& block() const { return block_; }

  // The stage's axes, with the reduced ones at 0.
  Point point(const Halide::Expr& row, const Halide::Expr& column) const;
  Halide::Expr has_row(const Halide::Expr& row) const;
  Halide::Expr has_column(const Halide::Expr& column) const;

  // A Func of `vars` and the block that adds up exactly the stage's terms, straight from global
  // memory, or just those that are `wanted`. `terms` runs over the channels and the taps.
  using TermFilter =
      std::function<Halide::Expr(const Halide::Expr& channel, const Halide::Expr& tap)>;
  struct DirectSum {
    Halide::Func func;
    Halide::RDom terms;
  };
  DirectSum direct_sum(std::vector<Halide::Var> vars, const Halide::Expr& row,
                       const Halide::Expr& column, const TermFilter& wanted = {}) const;

  // The sum for column `quad * kQuad + lane`, for an update of `sums` to set.
  Halide::FuncRef sum(const Halide::Expr& slice, const Halide::Expr& row, const Halide::Expr& quad,
                      const Halide::Expr& lane) const;
  Halide::Func sums() const { return sums_.func; }

  // Stores the output, once the sums have been defined. Gives the loop over blocks.
  Halide::LoopLevel finish();

 private:
  const MatrixTile& tile_;
  int threads_;
  const TiledStage& part_;
  Translator& translate_;
  Scratch sums_;
  Halide::Var block_;
  Point origin_;
};

}  // namespace fluorite::cuda
