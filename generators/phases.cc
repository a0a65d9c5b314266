#include "generators/phases.h"

#include <numeric>

namespace fluorite {

Phases::Phases(const Window& window, int64_t taps)
    : stride(window.stride),
      dilation(window.dilation),
      taps(taps),
      spacing(std::gcd(stride, dilation)),
      tap_step(stride / spacing),
      inverse(0) {
  while (inverse * (dilation / spacing) % tap_step != 1 % tap_step) ++inverse;
}

Dim Phases::tap(const Dim& phase, const Dim& nth) const {
  return floor_mod(floor_div(phase, spacing) * inverse, tap_step) + nth * tap_step;
}

Dim Phases::has_tap(const Dim& phase, const Dim& nth) const {
  return both(equal(floor_mod(phase, spacing), 0), less(tap(phase, nth), taps));
}

Dim first_cell(const Stage& contraction, size_t window) {
  const Window& along = contraction.sum().windows[window];
  return floor_div(along.pad, along.stride);
}

Dim cell_count(const Stage& contraction, size_t window) {
  const Window& along = contraction.sum().windows[window];
  const Dim& outputs = contraction.extents[ContractionAxes{}.output(window)];
  return ceil_div(along.pad + outputs, along.stride) - first_cell(contraction, window);
}

bool can_fold_phases(const Stage& contraction, int64_t width) {
  const Window& window = contraction.sum().windows.back();
  const Dim& taps = contraction.sum().extents.back();
  return window.dilation == 1 && window.stride > width && window.stride % width == 0 &&
         taps.constant() && floor_mod(taps, window.stride) == 0;
}

Stage fold_phases(const Stage& contraction, int64_t width) {
  const Window window = contraction.sum().windows.back();
  const ContractionAxes at{.rank = contraction.sum().windows.size()};
  const size_t last = at.rank - 1;
  const int64_t runs = window.stride / width;

  const Dim feature = Dim::axis(ContractionAxes::kFeature);
  const auto unfolded = [&](size_t axis) {
    return floor_div(Dim::axis(axis), width) * window.stride + floor_mod(feature, runs) * width +
           floor_mod(Dim::axis(axis), width);
  };
  Index values = axes(contraction.all_extents().size());
  values[ContractionAxes::kFeature] = floor_div(feature, runs);
  values[at.output(last)] = unfolded(at.output(last)) - window.pad;
  values[at.tap(last)] = unfolded(at.tap(last));

  const Dim& outputs = contraction.extents.back();
  Stage folded = transform_dims(contraction, axis_substitution(values));
  folded.when = both(folded.when, in_range(values[at.output(last)], outputs));
  folded.extents[ContractionAxes::kFeature] *= runs;
  folded.extents.back() = ceil_div(window.pad + outputs, window.stride) * width;
  Reduction sum = folded.sum();
  sum.extents.back() = floor_div(sum.extents.back(), runs);
  sum.windows.back() = {.stride = width, .dilation = 1, .pad = 0, .transposed = true};
  folded.reduction = std::move(sum);
  return folded;
}

}  // namespace fluorite
