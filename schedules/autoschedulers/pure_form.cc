#include "schedules/autoschedulers/pure_form.h"

#include <algorithm>
#include <cmath>

#include "generators/phases.h"
#include "ir/number.h"
#include "schedules/schedule.h"

namespace fluorite {
namespace {

using Role = Array::Role;

// A longer sum of floats, term by term, would lose accuracy.
constexpr int64_t kMostTerms = 8192;

bool is_affine(const Dim& address, size_t rank) {
  return std::ranges::all_of(axes(rank), [&](const Dim& axis) {
    return stride_along(address, axis.atom()->id).has_value();
  });
}

// For an index that is below `extent` already. A Dim spells a remainder as a difference, for which
// Halide would find loose bounds.
Dim bounded(const Dim& index, const Dim& extent) {
  return extent == 1 ? 0 : clamp(index, 0, extent - 1);
}

Scalar at_point(const Scalar& value, Index point) {
  return transform_dims(value, axis_substitution(std::move(point)));
}

class Builder {
 public:
  explicit Builder(const Program& program) : program_(program) {}

  // The stage stores at every point, through an affine address.
  void add(Stage stage) {
    const Shape all = stage.all_extents();
    for (const Dim& extent : all) require(less(0, extent));
    require(stage.active);
    stage.active = 1;
    stage.origins.clear();
    if (stage.kind() == StageKind::kReduce) limit_terms(*stage.reduction);

    stage = transform_scalars(std::move(stage), [&](ScalarNode node) {
      if (node.access) node.access = input_for(node, all);
      return Scalar(std::move(node));
    });
    if (stage.kind() == StageKind::kContract) stage = with_inner_sum(stage);
    stage.store = view(Role::kOutput, stage.store, stage.extents);
    form_.stages.push_back(std::move(stage));
  }

  void require(const Dim& condition) {
    form_.when = both(form_.when, program_.facts.simplify(condition));
  }

  PureForm take() && { return std::move(form_); }

 private:
  void limit_terms(Reduction& sum) {
    if (sum.combine == Op::kAdd && sum.term().type().is_float())
      require(at_most(product(sum.extents), kMostTerms));
    for (Scalar& factor : sum.factors) factor = only_when(factor, sum.when);
  }

  Access declare(Array array, Index index) {
    if (index.empty()) {  // Not every autoscheduler takes an array with no dimensions.
      array.extents = array.strides = {1};
      index = {0};
    }
    form_.arrays.push_back(array);
    return {.buffer = form_.arrays.size() - 1, .shape = array.extents, .index = std::move(index)};
  }

  Array array_in(BufferId buffer, Role role) const {
    return {.role = role, .type = program_.buffers[buffer].type, .buffer = buffer};
  }

  // An array with a dimension for each axis along which an affine address moves.
  Access view(Role role, const Access& access, const Shape& extents) {
    const Dim address = access.address();
    const auto stride = [&](const Dim& axis) {
      return stride_along(address, axis.atom()->id).value_or(0);
    };
    Index index = axes(extents.size());
    std::erase_if(
        index, [&](const Dim& axis) { return stride(axis) == 0 || extents[axis.atom()->id] == 1; });
    std::ranges::stable_sort(index, std::greater<>(), [&](const Dim& axis) {
      return std::pair(std::abs(typical_value(stride(axis), program_)), stride(axis) != 1);
    });

    Array array = array_in(access.buffer, role);
    array.offset = axis_substitution(Index(extents.size(), 0))(address);
    for (const Dim& axis : index) {
      array.extents.push_back(extents[axis.atom()->id]);
      array.strides.push_back(stride(axis));
    }
    return declare(std::move(array), std::move(index));
  }

  Access input_for(const ScalarNode& load, const Shape& extents) {
    Access access = load.loaded();
    const bool is_clamped = load.dim != 1 || !load.operands.empty();
    if (!is_clamped && is_affine(access.address(), extents.size()))
      return view(Role::kInput, access, extents);

    // The tensor's own dimensions, since a view along the axes could reach outside it.
    if (!load.operands.empty())
      access = {access.buffer, {program_.buffers[access.buffer].size}, {access.address()}};
    Array array = array_in(access.buffer, Role::kInput);
    array.extents = access.shape;
    for (size_t k = 0; k < access.shape.size(); ++k) {
      require(less(0, access.shape[k]));
      array.strides.push_back(product(std::span(access.shape).subspan(k + 1)));
      if (!is_clamped) access.index[k] = bounded(access.index[k], access.shape[k]);
    }
    return declare(std::move(array), std::move(access.index));
  }

  // Defines an inner array, and gives its element at the stage's axes. It has every axis from
  // `first_unbounded` on, since those are also read outside their extents.
  Scalar define(Stage stage, size_t first_unbounded) {
    Array array{.type = stage.value.type()};
    Index index;
    for (size_t axis = 0; axis < stage.extents.size(); ++axis) {
      if (stage.extents[axis] == 1 && axis < first_unbounded) continue;
      array.extents.push_back(stage.extents[axis]);
      index.push_back(Dim::axis(axis));
    }
    stage.store = declare(std::move(array), std::move(index));
    form_.stages.push_back(stage);
    return Scalar::load(stage.value.type(), stage.store);
  }

  // The data, with zeros wherever `inside` is false.
  Scalar padded_data(const Stage& contraction, const Dim& inside) {
    const ContractionAxes at{.rank = contraction.sum().windows.size()};
    const Scalar& data = contraction.sum().factors[0];
    const Scalar zero = Scalar::constant(data.type(), int64_t{0});
    Shape extents = contraction.all_extents();
    extents.resize(at.tap(0));
    std::fill(extents.begin() + ContractionAxes::kFeature,
              extents.begin() + static_cast<ptrdiff_t>(at.channel()), 1);
    return define({.extents = extents, .value = select(inside, only_when(data, inside), zero)},
                  at.input(0));
  }

  // Moves a contraction's sum to an inner array of batch, group, feature, phases and cells, so that
  // a transposed one multiplies no inserted zero. What remains interleaves the phases.
  Stage with_inner_sum(const Stage& contraction) {
    const Reduction& sum = contraction.sum();
    const ContractionAxes at{.rank = sum.windows.size()};
    const Shape all = contraction.all_extents();
    const size_t first_cell_axis = at.output(at.rank), channel = first_cell_axis + at.rank;

    Shape extents = all, terms = {all[at.channel()]};
    extents.resize(channel);
    Index old_axes = axes(all.size()), sum_axes = axes(channel);
    old_axes[at.channel()] = Dim::axis(channel);
    Dim inside = 1, has_tap = 1;
    for (size_t k = 0; k < at.rank; ++k) {
      const Window& window = sum.windows[k];
      const size_t phase = at.output(k), cell = first_cell_axis + k;
      const Dim nth = Dim::axis(channel + 1 + k), output = Dim::axis(at.output(k));
      inside = both(inside, in_range(Dim::axis(at.input(k)), all[at.input(k)]));
      if (!window.transposed) {
        extents[cell] = std::exchange(extents[phase], 1);
        sum_axes[cell] = output;
        terms.push_back(all[at.tap(k)]);
        old_axes[at.tap(k)] = nth;
        old_axes[at.input(k)] =
            Dim::axis(cell) * window.stride + nth * window.dilation - window.pad;
        continue;
      }
      // Cells start at the first output, so that an even number of outputs wastes no lane.
      const Phases phases(window, all[at.tap(k)].constant().value_or(0));
      const Dim shifted = Dim::axis(phase) + window.pad,
                reached = floor_mod(shifted, window.stride);
      const Dim first_tap = bounded(phases.tap(reached, 0), phases.tap_step);
      const Dim tap = first_tap + nth * phases.tap_step;
      extents[cell] = ceil_div(std::exchange(extents[phase], window.stride), window.stride);
      sum_axes[phase] = bounded(floor_mod(output, window.stride), window.stride);
      sum_axes[cell] = floor_div(output, window.stride);
      terms.emplace_back(phases.taps_per_phase());
      has_tap = both(has_tap, phases.has_tap(reached, nth));
      old_axes[at.tap(k)] = phases.taps % phases.tap_step == 0 ? tap : min(tap, phases.taps - 1);
      old_axes[at.input(k)] = Dim::axis(cell) + floor_div(shifted, window.stride) -
                              floor_div(tap * window.dilation, window.stride);
    }

    Stage total{.extents = extents,
                .value = Scalar::reduced(sum.term().type()),
                .reduction = Reduction{.extents = terms}};
    Facts facts = Facts::within(program_.facts);
    facts.assume_axes(total.all_extents());
    const Dim is_inside = facts.simplify(axis_substitution(old_axes)(inside));
    const Scalar data = is_inside == 1 ? sum.factors[0] : padded_data(contraction, inside);
    // A transposed convolution has no padding, whose zeros an infinite weight would turn into NaN.
    const bool may_add_zeros = !sum.is_transposed() || has_finite_weights(sum.factors[1]);
    total.reduction = {.extents = terms,
                       .factors = {at_point(data, old_axes), at_point(sum.factors[1], old_axes)},
                       .when = both(facts.simplify(has_tap), may_add_zeros ? 1 : is_inside),
                       .multiply = sum.multiply};

    const Scalar result = at_point(define(total, channel), sum_axes);
    Stage rest = contraction;
    rest.reduction.reset();
    rest.value = transform(rest.value, [&](ScalarNode node) {
      return node.op == Op::kReduced ? result : Scalar(std::move(node));
    });
    return rest;
  }

  bool has_finite_weights(const Scalar& weight) const {
    if (!weight->access) return false;
    const Buffer& buffer = program_.buffers[form_.arrays[weight->loaded().buffer].buffer];
    if (buffer.role != Buffer::Role::kConstant || !buffer.type.is_float()) return false;
    for (size_t k = 0; k < buffer.data->size() / buffer.type.bytes(); ++k) {
      if (!std::isfinite(std::get<double>(read_number(*buffer.data, buffer.type, k)))) return false;
    }
    return true;
  }

  const Program& program_;
  PureForm form_;
};

bool has_symbolic_phases(const Stage& stage) {
  if (stage.kind() != StageKind::kContract || !stage.sum().is_transposed()) return false;
  const ContractionAxes at{.rank = stage.sum().windows.size()};
  const Shape all = stage.all_extents();
  return !std::ranges::all_of(std::span(all).subspan(at.tap(0)),
                              [](const Dim& taps) { return taps.constant().value_or(0) > 0; });
}

}  // namespace

std::variant<PureForm, std::string> pure_form(const Kernel& kernel, const Program& program) {
  Builder builder(program);
  for (const Stage& whole : kernel.stages) {
    if (whole.kind() == StageKind::kIrregular) return "it is a scan, a scatter or a sort";
    const bool contracts = whole.kind() == StageKind::kContract;
    for (const Stage& part : contracts ? std::vector{whole} : broadcast_variants(whole, program)) {
      // Stages for unusual shapes are left to the general schedule.
      if (typical_value(part.active, program) == 0 || product(part.extents) == 0) {
        builder.require(negation(both(part.active, less(0, product(part.extents)))));
        continue;
      }
      const Stage stage = contracts ? part : in_store_order(part, program);
      if (stage.when != 1 || !is_affine(stage.store.address(), stage.extents.size()))
        return "it does not store a whole array";
      if (contracts && stage.sum().when != 1) return "its sum leaves out terms";
      if (has_symbolic_phases(stage)) return "its number of taps is not known";
      builder.add(stage);
    }
  }
  PureForm form = std::move(builder).take();
  if (form.stages.empty() || form.when == 0)
    return "it is empty, or its sums are too long to be accurate in sequence";
  return form;
}

}  // namespace fluorite
