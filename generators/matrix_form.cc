#include "generators/matrix_form.h"

#include <algorithm>

#include "generators/phases.h"

namespace fluorite {
namespace {

// Splits an axis into digits, the least significant first.
class Digits {
 public:
  explicit Digits(size_t axis) : axis_(Dim::axis(axis)) {}

  Dim take(int64_t base) {
    const Dim digit = floor_mod(rest(), base);
    taken_ *= base;
    return digit;
  }
  Dim rest() const { return floor_div(axis_, taken_); }
  int64_t taken() const { return taken_; }

 private:
  Dim axis_;
  int64_t taken_ = 1;
};

// One window's old axes in terms of the new.
struct Placement {
  Dim cells, output, input, tap;
  Dim has_tap = 1;
};

struct NewAxes {
  Digits phase, row, tap;
};

Placement place(const Stage& contraction, size_t k, bool may_join, NewAxes& axes) {
  const Window& window = contraction.sum().windows[k];
  const ContractionAxes old{.rank = contraction.sum().windows.size()};
  const int64_t taps = contraction.all_extents()[old.tap(k)].constant().value_or(0);
  const int64_t stride = window.stride;
  const Dim& outputs = contraction.extents[old.output(k)];
  const Dim cell = Dim::axis(MatrixAxes::kBatch + 1 + k);

  if (!window.transposed) {
    const Dim tap = axes.tap.take(taps);
    return {.cells = outputs,
            .output = cell,
            .input = cell * stride + tap * window.dilation - window.pad,
            .tap = tap};
  }

  const Phases phases(window, taps);
  const Dim nth = axes.tap.take(phases.taps_per_phase());
  if (may_join && window.dilation == 1 && taps % stride == 0) {
    const Dim phase = axes.row.take(stride), shared_cell = first_cell(contraction, k) + cell;
    return {.cells = cell_count(contraction, k),
            .output = shared_cell * stride + phase - window.pad,
            .input = shared_cell - nth,
            .tap = nth * stride + phase};
  }

  // A phase by itself can count its cells from its own first output.
  const Dim phase = axes.phase.take(stride), offset = floor_mod(phase - window.pad, stride);
  const Dim tap = phases.tap(phase, nth);
  return {.cells = ceil_div(outputs, stride),
          .output = cell * stride + offset,
          .input = cell + floor_div(window.pad + offset, stride) -
                   floor_div(tap * window.dilation, stride),
          .tap = tap,
          .has_tap = phases.has_tap(phase, nth)};
}

// Inside the sum, the reduced axes are known to be in range too.
Stage simplify_terms(Stage stage, const Facts& outer) {
  Facts facts = facts_inside(stage, outer);
  facts.assume_axes(stage.all_extents());
  DimRewriter simpler = facts.simplifier();
  Reduction sum = stage.sum();
  sum.when = simpler(sum.when);
  for (Scalar& factor : sum.factors) factor = transform_dims(factor, std::ref(simpler));
  stage.reduction = std::move(sum);
  return stage;
}

}  // namespace

Dim MatrixAxes::has_tap() const {
  const auto varies = [&](const AtomPtr& atom) {
    const auto axis = static_cast<size_t>(atom->id);
    return atom->kind == Atom::Kind::kAxis && axis != kPhase && axis != tap();
  };
  const Dim& when = stage_.sum().when;
  const Atom* all = when.atom();
  Dim shared = 1;
  for (const Dim& part : all && all->kind == Atom::Kind::kMin ? all->args : Shape{when}) {
    const std::vector<AtomPtr> atoms = atoms_of(part);
    const bool is_fixed = std::ranges::count(atoms, Atom::Kind::kSymbol, &Atom::kind) == 0;
    if (is_fixed && std::ranges::none_of(atoms, varies)) shared = both(shared, part);
  }
  return shared;
}

bool has_matrix_form(const Stage& contraction) {
  constexpr double kMaxPhasesPerTap = 64;
  const Reduction& sum = contraction.sum();
  const ContractionAxes axes{.rank = sum.windows.size()};
  double phases = 1, taps = 1;
  for (size_t k = 0; k < axes.rank; ++k) {
    taps *= static_cast<double>(contraction.all_extents()[axes.tap(k)].constant().value_or(0));
    if (sum.is_transposed()) phases *= static_cast<double>(sum.windows[k].stride);
  }
  return phases <= kMaxPhasesPerTap * taps;
}

Stage matrix_form(const Stage& contraction, size_t joined, const Facts& facts) {
  const ContractionAxes old{.rank = contraction.sum().windows.size()};
  const Shape all = contraction.all_extents();
  const size_t channel = MatrixAxes::kBatch + 1 + old.rank;
  NewAxes digits{Digits(MatrixAxes::kPhase), Digits(MatrixAxes::kRow), Digits(channel + 1)};

  Index values(all.size());
  Shape extents(channel);
  Dim stored = 1, summed = 1;
  for (size_t k = old.rank; k-- > 0;) {
    const Placement window = place(contraction, k, old.rank - k <= joined, digits);
    extents[MatrixAxes::kBatch + 1 + k] = window.cells;
    values[old.output(k)] = window.output;
    values[old.input(k)] = window.input;
    values[old.tap(k)] = window.tap;
    stored = both(stored, in_range(window.output, all[old.output(k)]));
    summed = both(summed, both(window.has_tap, in_range(window.input, all[old.input(k)])));
  }
  values[ContractionAxes::kBatch] = Dim::axis(MatrixAxes::kBatch);
  values[ContractionAxes::kGroup] = Dim::axis(MatrixAxes::kGroup);
  values[ContractionAxes::kFeature] = digits.row.rest();
  values[old.channel()] = Dim::axis(channel);
  extents[MatrixAxes::kGroup] = all[ContractionAxes::kGroup];
  extents[MatrixAxes::kPhase] = digits.phase.taken();
  extents[MatrixAxes::kRow] = all[ContractionAxes::kFeature] * digits.row.taken();
  extents[MatrixAxes::kBatch] = all[ContractionAxes::kBatch];

  Stage stage = transform_dims(contraction, axis_substitution(std::move(values)));
  stage.extents = std::move(extents);
  stage.when = both(stage.when, stored);
  stage.reduction = {.extents = {all[old.channel()], digits.tap.taken()},
                     .factors = stage.sum().factors,
                     .when = both(stage.sum().when, summed),
                     .multiply = stage.sum().multiply};
  return simplify_terms(simplify(stage, facts), facts);
}

}  // namespace fluorite
