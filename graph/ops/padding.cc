#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum PadInput : uint8_t { kData, kPads, kValue, kAxes };

// A negative amount crops, and does so first: what it removes is not repeated.
struct PaddedAxis {
  Dim extent, before, after;

  Dim result() const { return before + extent + after; }
  Dim kept() const { return min(before, 0) + extent + min(after, 0); }
  Dim grows() const { return either(less(0, before), less(0, after)); }
};

std::string pad_mode(const OpView& op) {
  return op.choice("mode", {"constant", "edge", "reflect", "wrap"});
}

std::vector<PaddedAxis> padded_axes(const OpView& op) {
  const Shape input = op.input_shape(kData);
  const Integers written = op.integers("axes", kAxes).value_or(first_axes(input.size()));
  const Axes listed = op.distinct_axes(written, input.size());
  const Shape pads = op.dims("pads", kPads).value_or(Shape());
  require_length(op, "pads", pads.size(), 2 * listed.size());

  std::vector<PaddedAxis> padded;
  for (const Dim& extent : input) padded.push_back({.extent = extent});
  for (size_t k = 0; k < listed.size(); ++k) {
    padded[listed[k]].before = pads[k];
    padded[listed[k]].after = pads[listed.size() + k];
  }
  return padded;
}

TensorType pad_type(const OpView& op) {
  if (op.has_input(kValue)) require_single_element(op, kValue);
  const std::string mode = pad_mode(op);
  TensorType type{.element = op.input_type(kData).element};
  for (const PaddedAxis& axis : padded_axes(op)) {
    op.require(at_most(0, axis.result()),
               {"pads of {} and {} remove more than the extent {}",
                {axis.before, axis.after, axis.extent}},
               "crop less, or use a larger input");
    if (mode != "constant") {
      op.require(
          either(negation(axis.grows()), less(0, axis.kept())),
          {"mode '{}' has no element to repeat along an axis of extent {}", {mode, axis.extent}},
          "keep at least one element, or pad with a constant");
    }
    type.shape.push_back(axis.result());
  }
  return type;
}

// Where the element at `at` comes from, in a mode that repeats the input.
Dim repeated_position(const OpView& op, const std::string& mode, const PaddedAxis& axis,
                      const Dim& at) {
  if (op.proves(negation(axis.grows()))) return at - axis.before;
  const Dim first = max(-axis.before, 0);
  const Dim kept = op.simplify(axis.kept());
  const Dim position = at - max(axis.before, 0);
  if (mode == "edge") return first + clamp(position, 0, kept - 1);
  if (mode == "wrap") return first + floor_mod(position, kept);

  const Dim period = 2 * (kept - 1);
  const bool reflects_once = op.proves(less(max(axis.before, axis.after), kept));
  const Dim phase = reflects_once ? max(position, -position) : floor_mod(position, max(period, 1));
  return first + min(phase, period - phase);
}

Scalar pad_element(const OpView& op, const Index& at) {
  const std::string mode = pad_mode(op);
  Index from;
  Dim inside = 1;
  for (const PaddedAxis& axis : padded_axes(op)) {
    const Dim& here = at[from.size()];
    if (mode != "constant") {
      from.push_back(op.simplify(repeated_position(op, mode, axis, here)));
      continue;
    }
    const Dim& position = from.emplace_back(here - axis.before);
    if (!op.proves(at_most(axis.before, 0))) inside = both(inside, at_most(0, position));
    if (!op.proves(at_most(axis.after, 0))) inside = both(inside, less(position, axis.extent));
  }
  const Scalar element = op.load(kData, from, inside);
  const Scalar filler =
      op.has_input(kValue) ? op.load_single(kValue) : like(element, op.real("value", 0));
  return select(inside, element, filler);
}

constexpr OpDef kOps[] = {
    {.name = "Pad", .type = pad_type, .lower = pad_element, .shape_operands = operands({kPads})},
};

}  // namespace

std::span<const OpDef> padding_ops() { return kOps; }

}  // namespace fluorite
