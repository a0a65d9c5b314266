// Spectra. A signal's last axis holds its real part, and perhaps its imaginary part.

#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/fourier.h"
#include "graph/ops/sampling.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

// PyTorch's exporter leaves out the last axis of a real signal for STFT.
Shape signal_shape(const OpView& op) {
  const Shape shape = op.input_shape(0);
  return op.node().origin.op_type == "STFT" && shape.size() == 2 ? join({shape, {1}}) : shape;
}

int64_t parts_of_signal(const OpView& op) {
  const Shape shape = signal_shape(op);
  const int64_t parts = shape.size() < 2 ? 0 : shape.back().constant().value_or(0);
  op.require(parts == 1 || parts == 2, {"the signal has the shape {}", {shape}},
             "end it with a fixed axis of 1 for real numbers, or of 2 for complex ones");
  return parts;
}

Dim positive_operand(const OpView& op, size_t input) {
  require_single_element(op, input);
  const Shape value = op.dims(input);
  require_at_least(op, op.input_name(input), value, 1);
  return value.front();
}

// The rest of a real signal's spectrum mirrors these.
Dim distinct_bins(const Dim& length) { return floor_div(length, 2) + 1; }

Shape without(const Shape& entries, size_t position) {
  return join({slice(entries, 0, position), slice(entries, position + 1)});
}

enum DftInput : uint8_t { kLength = 1, kAxis };

struct Dft {
  explicit Dft(const OpView& op)
      : is_inverse(op.flag("inverse")),
        is_one_sided(op.flag("onesided")),
        parts(parts_of_signal(op)) {
    const Shape shape = op.input_shape(0);
    if (op.has_input(kAxis)) require_single_element(op, kAxis);
    constexpr int kOpsetOfAxisInput = 20;
    const int64_t fallback = op.integer("axis", op.opset() < kOpsetOfAxisInput ? 1 : -2);
    axis = op.axis(op.has_input(kAxis) ? op.integers("", kAxis).value_or(Integers{0})[0] : fallback,
                   shape.size());
    op.require(axis + 1 < shape.size(), "its axis is the one of real and imaginary parts",
               "choose an earlier axis");
    op.require(!is_one_sided || parts == (is_inverse ? 2 : 1),
               {"it is one-sided, and its input has the shape {}", {shape}},
               "give the forward transform a real signal, and the inverse a complex spectrum");
    given = shape[axis];
    length = op.has_input(kLength) ? positive_operand(op, kLength)
                                   : (gives_reals() ? 2 * (given - 1) : given);
    op.require(less(0, length), {"its length is {}", {length}}, "give it a longer input");
  }

  bool gives_reals() const { return is_inverse && is_one_sided; }

  bool is_inverse, is_one_sided;
  int64_t parts;
  size_t axis = 0;
  Dim given, length;
};

TensorType dft_type(const OpView& op) {
  const Dft dft(op);
  TensorType type = op.input_type(0);
  type.shape[dft.axis] =
      dft.is_one_sided && !dft.is_inverse ? distinct_bins(dft.length) : dft.length;
  type.shape.back() = dft.gives_reals() ? 1 : 2;
  return type;
}

// The input, cut or padded to the transform's length.
Signals dft_signals(const OpView& op, const Dft& dft) {
  const Shape shape = op.input_shape(0);
  const Index at = axes(shape.size());
  const Dim position = dft.gives_reals() ? min(at[1], dft.length - at[1]) : at[1];
  const Dim exists = op.proves(at_most(dft.length, dft.given)) ? 1 : less(position, dft.given);
  Scalar value = widen(op.load(
      0, join({slice(at, 2, dft.axis + 2), {position}, slice(at, dft.axis + 2), {at[0]}}), exists));
  if (dft.gives_reals()) {
    value = select(both(equal(at[0], 1), less(dft.length, 2 * at[1])), -value, value);
  }
  return {.value = select(exists, value, like(value, 0)),
          .parts = dft.parts,
          .length = dft.length,
          .others = without(slice(shape, 0, shape.size() - 1), dft.axis)};
}

Scalar dft_element(const OpView& op, const Index& at) {
  const Dft dft(op);
  const TensorType type = op.output_type();
  const Array spectrum = fourier_transform(
      op, dft_signals(op, dft), dft.is_inverse ? Direction::kInverse : Direction::kForward,
      dft.gives_reals() ? 1 : 2, type.shape[dft.axis]);
  const Scalar sum =
      spectrum(join({{at.back(), at[dft.axis]}, without(slice(at, 0, at.size() - 1), dft.axis)}));
  return cast(type.element, dft.is_inverse ? sum / number_of(sum.type(), dft.length) : sum);
}

enum StftInput : uint8_t { kStep = 1, kWindow, kFrameLength };

Dim frame_length(const OpView& op) {
  if (op.has_input(kFrameLength)) return positive_operand(op, kFrameLength);
  return op.has_input(kWindow) ? op.input_type(kWindow).size() : op.input_shape(0)[1];
}

TensorType stft_type(const OpView& op) {
  const TensorType signal{op.input_type(0).element, signal_shape(op)};
  op.require(signal.rank() == 3, {"the signal has the shape {}", {signal.shape}},
             "give it the axes [batch, samples, 1 or 2]");
  const bool is_one_sided = op.flag("onesided", true);
  op.require(parts_of_signal(op) == 1 || !is_one_sided,
             "it is one-sided, but its signal is complex", "set 'onesided' to 0");
  const Dim length = frame_length(op), &samples = signal.shape[1];
  if (op.has_input(kWindow)) require_shape(op, kWindow, {length});
  op.require(both(less(0, length), at_most(length, samples)),
             {"a frame of {} does not fit in {} samples", {length, samples}},
             "use a longer signal, or pad it");
  const Dim frames = floor_div(samples - length, positive_operand(op, kStep)) + 1;
  return {signal.element,
          {signal.shape[0], frames, is_one_sided ? distinct_bins(length) : length, 2}};
}

Scalar stft_element(const OpView& op, const Index& at) {
  const TensorType type = op.output_type();
  const Dim part = Dim::axis(0), position = Dim::axis(1);
  const Dim start = Dim::axis(3) * op.dims(kStep).front();
  Scalar sample = widen(op.load_as(0, signal_shape(op), {Dim::axis(2), start + position, part}));
  if (op.has_input(kWindow)) sample = sample * widen(op.load(kWindow, {position}));
  const Signals frames{.value = sample,
                       .parts = parts_of_signal(op),
                       .length = frame_length(op),
                       .others = slice(type.shape, 0, 2)};
  const Array spectra = fourier_transform(op, frames, Direction::kForward, 2, type.shape[2]);
  return cast(type.element, spectra({at[3], at[2], at[0], at[1]}));
}

enum MelInput : uint8_t { kBands, kDftLength, kSampleRate, kLowerEdge, kUpperEdge };

TensorType mel_type(const OpView& op) {
  for (const size_t input : {kSampleRate, kLowerEdge, kUpperEdge}) {
    require_single_element(op, input);
  }
  return {element_type(op.integer("output_datatype", element_code(kFloat32)), describe(op.node())),
          {distinct_bins(positive_operand(op, kDftLength)), positive_operand(op, kBands)}};
}

// The bins at which the triangles start, peak and end. They are evenly spaced in log(1 + f / 700).
Array mel_corners(const OpView& op) {
  const auto operand = [&](size_t input) { return cast(kFloat64, op.load_single(input)); };
  const Scalar knee = Scalar::constant(kFloat64, 700.0);
  const Scalar lower = apply(Op::kLog1p, operand(kLowerEdge) / knee);
  const Scalar upper = apply(Op::kLog1p, operand(kUpperEdge) / knee);
  const Dim count = op.output_type().shape[1] + 2;
  const Scalar step = (upper - lower) / number_of(kFloat64, count);
  const Scalar hertz = knee * apply(Op::kExpm1, lower + step * number_of(kFloat64, Dim::axis(0)));
  const Scalar bin = (operand(kDftLength) + like(knee, 1)) * hertz / operand(kSampleRate);
  return op.tabulate({count}, apply(Op::kFloor, bin));
}

Scalar mel_element(const OpView& op, const Index& at) {
  const Array corners = mel_corners(op);
  const Scalar bin = number_of(kFloat64, at[0]), peak = corners({at[1] + 1});
  const Scalar foot = select(bin < peak, corners({at[1]}), corners({at[1] + 2}));
  const Scalar height = select(apply(Op::kEqual, foot, peak), like(bin, 0),
                               max(like(bin, 0), (bin - foot) / (peak - foot)));
  return cast(op.output_type().element, select(apply(Op::kEqual, bin, peak), like(bin, 1), height));
}

constexpr OpDef kOps[] = {
    {.name = "DFT", .type = dft_type, .lower = dft_element, .shape_operands = operands({kLength})},
    {.name = "STFT",
     .type = stft_type,
     .lower = stft_element,
     .shape_operands = operands({kStep, kFrameLength})},
    {.name = "MelWeightMatrix",
     .type = mel_type,
     .lower = mel_element,
     .shape_operands = operands({kBands, kDftLength})},
};

}  // namespace

std::span<const OpDef> signal_ops() { return kOps; }

}  // namespace fluorite
