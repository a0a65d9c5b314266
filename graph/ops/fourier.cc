#include "graph/ops/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/ops/arithmetic.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// Up to this length, a matrix product costs less than the extra pass that factoring it would.
constexpr int64_t kLongestRadix = 64;
// The matrix of a longer prime is too large to keep.
constexpr int64_t kLongestMatrix = 1024;

// Factors of a known length, as even as they can be.
Shape constant_radices(int64_t length) {
  Shape radices;
  while (length > kLongestRadix) {
    const double size = static_cast<double>(length);
    const double even = std::pow(size, 1 / std::ceil(std::log2(size) / std::log2(kLongestRadix)));
    const auto misfit = [&](int64_t radix) {
      return std::abs(std::log(static_cast<double>(radix) / even));
    };
    int64_t best = length;
    for (int64_t radix = 2; radix * radix <= length; ++radix) {
      if (length % radix == 0 && (best == length || misfit(radix) < misfit(best))) best = radix;
    }
    if (best == length) break;
    radices.emplace_back(best);
    length /= best;
  }
  return join({radices, {length}});
}

// A length that is known only at run time is cut once, by the largest likely factor that it has.
Shape radices_of(const OpView& op, const Dim& length) {
  if (const std::optional<int64_t> known = length.constant()) return constant_radices(*known);
  if (op.proves(at_most(length, kLongestRadix))) return {length};
  Dim radix = 1;
  for (const int64_t likely :
       {2, 3, 4, 5, 8, 9, 10, 16, 20, 25, 32, 50, 64, 100, 128, 210, 256, 500, 512, 1000, 1024}) {
    const Dim suits = both(equal(floor_mod(length, likely), 0), at_most(likely * likely, length));
    radix = select(suits, likely, radix);
  }
  return {radix, floor_div(length, radix)};
}

// Rows of -sin, cos and sin of each multiple of a turn over `length`. Multiplying by that root
// takes part `from` to part `to` with the weight in row 1 + to - from.
Array roots_of_unity(const OpView& op, DType type, const Dim& length, Direction direction) {
  const Dim lead = direction == Direction::kForward ? Dim::axis(0) : 2 - Dim::axis(0);
  const Scalar angle = Scalar::of(4 * Dim::axis(1) + lead * length), half = Scalar::of(2 * length);
  const Scalar radians =
      cast(kFloat64, angle) / cast(kFloat64, half) * Scalar::constant(kFloat64, std::numbers::pi);
  // Its zeros are left as about 1e-16. Were they exact, some bins of a steady signal would cancel
  // to exactly 0 + 0i, and exporters spell a phase as Atan(Div(imaginary, real)), which is then
  // NaN.
  return op.tabulate({3, length}, cast(type, apply(Op::kSin, radians)));
}

// Transforms the columns of `data`, whose axes are the part, the position and the column. The
// result's are the part, the bin and the column.
Array transform_columns(const OpView& op, const Array& data, Direction direction, int64_t parts,
                        const Dim& bins) {
  const Dim length = data.shape()[1], columns = data.shape()[2];
  const Dim rows = parts * bins, depth = data.shape()[0] * length;
  const Array roots = roots_of_unity(op, data.type.element, length, direction);
  const auto weight = [&](const Dim& row, const Dim& term) {
    const Dim to = parts == 1 ? 0 : at_most(bins, row);
    const Dim from = data.shape()[0] == 1 ? 0 : at_most(length, term);
    const Scalar turns = Scalar::of(row - to * bins) * Scalar::of(term - from * length);
    return roots.pick({1 + to - from, 0}, 1, apply(Op::kMod, turns, Scalar::of(length)));
  };

  const Array matrix = data.viewed_as({depth, columns});
  const Scalar sum = Scalar::reduced(data.type.element);
  if (length.constant() > kLongestMatrix) {
    const Reduction terms{
        .extents = {depth},
        .factors = {matrix({Dim::axis(2), Dim::axis(1)}), weight(Dim::axis(0), Dim::axis(2))}};
    return op.tabulate({rows, columns}, sum, terms);
  }
  const ContractionAxes named{.rank = 1};
  const Dim term = Dim::axis(named.channel());
  const Reduction terms{.extents = {depth, columns, 1},
                        .factors = {matrix({term, Dim::axis(named.input(0))}),
                                    weight(Dim::axis(ContractionAxes::kFeature), term)},
                        .windows = {Window{}}};
  return op.tabulate({1, 1, rows, columns}, sum, terms);
}

// Transforms every `rest`th element, for each of the `rest` places to start.
Array transform_strided(const OpView& op, const Signals& signals, const Dim& radix, const Dim& rest,
                        Direction direction, int64_t parts, const Dim& bins) {
  const Shape shape = join({{signals.parts, radix, rest}, signals.others});
  const Index at = axes(shape.size());
  const Array data = op.tabulate(
      shape, element_at(signals.value, join({{at[0], at[1] * rest + at[2]}, slice(at, 3)})));
  const Array columns = data.viewed_as({signals.parts, radix, product(slice(shape, 2))});
  return transform_columns(op, columns, direction, parts, bins)
      .viewed_as(join({{parts, bins, rest}, signals.others}));
}

// One step of Cooley and Tukey's. Each of the `radix` bins that it finds becomes a signal of its
// own, and so ends up as a less significant digit of the final bin.
Signals shortened(const OpView& op, const Signals& signals, const Dim& radix, const Dim& rest,
                  Direction direction) {
  const Array partial = transform_strided(op, signals, radix, rest, direction, 2, radix);
  const Array roots = roots_of_unity(op, partial.type.element, radix * rest, direction);
  const Index at = axes(partial.shape().size());
  const auto share_of = [&](int64_t part) {
    return partial(join({{part, at[2], at[1]}, slice(at, 3)})) *
           roots({1 + at[0] - part, at[1] * at[2]});
  };
  return {.value = share_of(0) + share_of(1),
          .length = rest,
          .others = join({{radix}, signals.others})};
}

}  // namespace

Array fourier_transform(const OpView& op, Signals signals, Direction direction, int64_t parts,
                        const Dim& bins) {
  const Shape others = signals.others, radices = radices_of(op, signals.length);
  for (size_t step = 0; step + 1 < radices.size(); ++step) {
    signals = shortened(op, signals, radices[step], product(slice(radices, step + 1)), direction);
  }
  const Dim lower_digits = product(slice(radices, 0, radices.size() - 1));
  const Dim last_bins = op.simplify(ceil_div(bins, lower_digits));
  return transform_strided(op, signals, radices.back(), 1, direction, parts, last_bins)
      .viewed_as(join({{parts, last_bins * lower_digits}, others}));
}

}  // namespace fluorite
