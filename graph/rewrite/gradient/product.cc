// Matrix products and convolutions.

#include <numeric>

#include "graph/ops/shape_rules.h"
#include "graph/rewrite/convolutions.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/gradient/backward.h"

namespace fluorite::gradient {
namespace {

Expr transpose_matrices(const Expr& x, size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 2], order[rank - 1]);
  return x.with(emit::transpose(*x.patch, x.id, order));
}

Expr matmul(Backward& b, size_t input) {
  // A vector counts as one row on the left, and as one column on the right.
  Shape shapes[] = {b.op().input_shape(0), b.op().input_shape(1)};
  const bool is_vector[] = {shapes[0].size() == 1, shapes[1].size() == 1};
  if (is_vector[0]) shapes[0].insert(shapes[0].begin(), 1);
  if (is_vector[1]) shapes[1].emplace_back(1);
  const size_t rank = std::max(shapes[0].size(), shapes[1].size()), other = 1 - input;
  const auto unsqueeze_if = [&](size_t side, const Expr& x, size_t axis) {
    return is_vector[side] ? x.with(emit::unsqueeze(b.patch(), x.id, {axis})) : x;
  };

  const Expr g = unsqueeze_if(1, unsqueeze_if(0, b.gradient(), rank - 2), rank - 1);
  const Expr factor =
      transpose_matrices(unsqueeze_if(other, b.input(other), other), shapes[other].size());
  const Expr stacked = input == 0 ? call("MatMul", {g, factor}) : call("MatMul", {factor, g});
  const Shape& own = shapes[input];
  const Shape stack = slice(b.op().output_type().shape, 0, rank - 2);
  const Expr sum = b.sum_to(stacked, join({stack, slice(own, own.size() - 2)}), own);
  return is_vector[input] ? sum.with(emit::squeeze(b.patch(), sum.id, {input})) : sum;
}

Expr convolution(Backward& b, size_t input) {
  ConvolutionWriter writer(b.graph(), b.patch(), b.node());
  const bool transposed = writer.geometry().convention.transposed;
  const Expr like = b.input(input);
  const ValueId g = writer.channels_first(b.gradient().id);
  if (input == 0)
    return like.with(writer.restore_layout(transposed ? writer.gather(g) : writer.spread(g)));
  if (input == 1) {
    const ValueId x = writer.channels_first(b.input(0).id);
    return like.with(transposed ? writer.correlate(g, x) : writer.correlate(x, g));
  }
  Axes all_but_channels(writer.geometry().rank() + 1);
  std::iota(all_but_channels.begin() + 1, all_but_channels.end(), 2);
  return like.with(emit::reduce(b.patch(), "ReduceSum", g, all_but_channels, false));
}

constexpr Derivative kDerivatives[] = {
    {"MatMul", matmul},
    {"Conv", convolution},
    {"ConvTranspose", convolution},
    {"conv2d_transpose", convolution},
    {"conv2d_transpose_bias", convolution},
    {"conv3d_transpose", convolution},
};

}  // namespace

std::span<const Derivative> product_derivatives() { return kDerivatives; }

}  // namespace fluorite::gradient
