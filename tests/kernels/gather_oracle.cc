#include <algorithm>
#include <span>

#include "gather.h"

namespace fluorite::test {
namespace {

struct Flattened {
  Shape transposed;
  int64_t rows, columns;
};

Flattened flatten(const Branch& branch, const Shape& input) {
  Shape transposed;
  for (const int64_t axis : branch.permutation) transposed.push_back(input[axis]);
  const std::span<const int64_t> extents(transposed);
  return {transposed, product(extents.first(branch.row_axes())),
          product(extents.subspan(branch.row_axes()))};
}

}  // namespace

Array<Source> gather_sources(const Gather& gather, const std::vector<Shape>& input_shapes) {
  const int axis = gather.joins_rows() ? 0 : 1;
  std::vector<Flattened> pieces;
  Shape lengths;
  for (size_t branch = 0; branch < input_shapes.size(); ++branch) {
    const Flattened& piece =
        pieces.emplace_back(flatten(gather.branches[branch], input_shapes[branch]));
    lengths.push_back(axis == 0 ? piece.rows : piece.columns);
  }
  Shape output = {pieces[0].rows, pieces[0].columns};
  output[axis] = 0;
  for (const int64_t length : lengths) output[axis] += length;

  return tabulate(output, [&](Index at) {
    size_t branch = 0;
    while (at[axis] >= lengths[branch]) at[axis] -= lengths[branch++];
    const Flattened& piece = pieces[branch];
    const Index transposed = unravel(at[0] * piece.columns + at[1], piece.transposed);
    Index source(transposed.size());
    for (size_t k = 0; k < source.size(); ++k) {
      source[gather.branches[branch].permutation[k]] = transposed[k];
    }
    return Source{branch, ravel(source, input_shapes[branch])};
  });
}

Tensor expected_gather(const Gather& gather, const Tensors& inputs) {
  std::vector<const Tensor*> tensors;
  std::vector<Shape> shapes;
  for (size_t branch = 0; branch < gather.branches.size(); ++branch) {
    shapes.push_back(tensors.emplace_back(&inputs.at(gather.input_name(branch)))->shape());
  }
  const Array<Source> sources = gather_sources(gather, shapes);
  Tensor output(gather.type, sources.shape);
  for (int64_t offset = 0; offset < output.size(); ++offset) {
    const Source& source = sources.elements[offset];
    std::ranges::copy(tensors[source.branch]->bytes_at(source.offset),
                      output.bytes_at(offset).begin());
  }
  return output;
}

}  // namespace fluorite::test
