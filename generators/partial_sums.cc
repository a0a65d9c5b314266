#include "generators/partial_sums.h"

#include "generators/grid.h"
#include "ir/axes.h"

namespace fluorite {
namespace {

template <typename T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Index axes_from(size_t first, size_t count) {
  const Index all = axes(first + count);
  return {all.begin() + static_cast<ptrdiff_t>(first), all.end()};
}

// Pieces are as long as can be along the last axes.
Grid piece_grid(const Shape& extents, int64_t most_terms) {
  Shape piece(extents.size());
  Dim room = most_terms;
  for (size_t axis = extents.size(); axis-- > 0; room = floor_div(room, piece[axis])) {
    piece[axis] = max(min(extents[axis], room), 1);
  }
  return Grid::of(extents, std::move(piece));
}

// Its axes are the piece's, then the output's. It has no store yet.
Stage reduce_pieces(const Stage& stage, const Grid& grid) {
  const size_t outer = stage.extents.size(), inner = grid.extents.size();
  Index values = axes_from(inner, outer);
  Dim exists = 1;
  for (size_t k = 0; k < inner; ++k) {
    values.push_back(Dim::axis(k) * grid.tile[k] + Dim::axis(inner + outer + k));
    exists = both(exists, less(values.back(), grid.extents[k]));
  }
  Stage pieces = transform_dims(stage, axis_substitution(std::move(values)));
  Reduction sum = pieces.sum();
  sum.extents = grid.tile;
  sum.when = both(sum.when, exists);
  pieces.extents = joined(grid.counts, stage.extents);
  pieces.value = Scalar::reduced(sum.identity().type());
  pieces.reduction = std::move(sum);
  return pieces;
}

}  // namespace

std::optional<PartialSums> split_reduction(const Stage& original, int64_t most_terms,
                                           Program& program) {
  const Stage stage = merge_axes(original);
  const Dim is_long = program.facts.simplify(less(most_terms, product(stage.sum().extents)));
  if (is_long == 0) return std::nullopt;

  const Grid grid = piece_grid(stage.sum().extents, most_terms);
  PartialSums split{.pieces = reduce_pieces(stage, grid), .total = stage, .whole = stage};
  split.pieces.active = split.total.active = both(stage.active, is_long);
  split.whole.active = both(stage.active, negation(is_long));

  const Shape shape = split.pieces.extents;
  const DType type = split.pieces.value.type();
  const BufferId buffer = program.add_buffer_for(stage, "partial", type,
                                                 select(split.pieces.active, product(shape), 0));
  split.pieces.store = {buffer, shape, axes(shape.size())};

  const size_t outer = stage.extents.size();
  const Index at = joined(axes_from(outer, grid.counts.size()), axes(outer));
  split.total.reduction = {.extents = grid.counts,
                           .factors = {Scalar::load(type, {buffer, shape, at})},
                           .combine = stage.sum().combine};
  return split;
}

}  // namespace fluorite
