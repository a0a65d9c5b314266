#include <algorithm>

#include "convolution.h"

namespace fluorite::test {
namespace {

// Input position i and kernel position k reach output position i * stride + k * dilation - crop. In
// a Conv, that is how an output position reaches the input.
struct Axis {
  int64_t stride, dilation, crop, output;
};

Axis spatial_axis(const Convolution& layer, size_t axis, int64_t input) {
  const auto entry = [](const Shape& list, size_t index, int64_t fallback) {
    return list.empty() ? fallback : list[index];
  };
  const int64_t stride = entry(layer.strides, axis, 1);
  const int64_t dilation = entry(layer.dilations, axis, 1);
  const int64_t reach =
      dilation * (layer.kernel[axis] - 1) + 1 + entry(layer.output_padding, axis, 0);
  const int64_t leading = entry(layer.pads, axis, 0);
  const int64_t trailing = entry(layer.pads, axis + layer.kernel.size(), 0);
  const auto share = [&](int64_t excess) {
    return (std::max<int64_t>(excess, 0) + (layer.auto_pad == "SAME_UPPER" ? 0 : 1)) / 2;
  };
  if (!layer.transposed && layer.auto_pad.starts_with("SAME")) {
    const int64_t output = (input + stride - 1) / stride;
    return {stride, dilation, share((output - 1) * stride + reach - input), output};
  }
  if (!layer.transposed) {
    return {stride, dilation, leading, (input + leading + trailing - reach + stride) / stride};
  }

  const int64_t full = (input - 1) * stride + reach;
  const auto cropped_to = [&](int64_t output) {
    return Axis{stride, dilation, share(full - output), output};
  };

  if (!layer.output_shape.empty()) return cropped_to(layer.output_shape[axis]);
  if (layer.auto_pad.starts_with("SAME")) return cropped_to(std::min(input * stride, full));
  return {stride, dilation, leading, full - leading - trailing};
}

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

// Offsets within one channel.
struct Tap {
  int64_t input, kernel, output;
};

// Every pair of an input position and a kernel position that lands inside the output.
std::vector<Tap> taps(const Convolution& layer, const Shape& input, const Shape& output) {
  std::vector<Tap> taps = {{0, 0, 0}};
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Axis along = spatial_axis(layer, axis, input[axis]);
    std::vector<Tap> extended;
    for (const Tap& tap : taps) {
      for (int64_t coarse = 0; coarse < (layer.transposed ? input : output)[axis]; ++coarse) {
        for (int64_t k = 0; k < layer.kernel[axis]; ++k) {
          const int64_t fine = coarse * along.stride + k * along.dilation - along.crop;
          if (fine < 0 || fine >= (layer.transposed ? output : input)[axis]) continue;
          const int64_t i = layer.transposed ? coarse : fine, o = layer.transposed ? fine : coarse;
          extended.push_back({tap.input * input[axis] + i, tap.kernel * layer.kernel[axis] + k,
                              tap.output * output[axis] + o});
        }
      }
    }
    taps = std::move(extended);
  }
  return taps;
}

}  // namespace

Shape expected_shape(const Convolution& layer, const Shape& input) {
  Shape shape = {input[0], layer.out_channels};
  for (size_t axis = 0; axis < layer.kernel.size(); ++axis) {
    shape.push_back(spatial_axis(layer, axis, input[axis + 2]).output);
  }
  return shape;
}

Estimates expected_convolution(const Convolution& layer, const Weights& weights,
                               const Estimates& x) {
  Estimates y{.shape = expected_shape(layer, x.shape)};
  const Estimates w = exactly(weights.w);
  const std::vector<Tap> all_taps = taps(layer, spatial(x.shape), spatial(y.shape));
  const int64_t inputs_per_group = layer.in_channels / layer.group;
  const int64_t outputs_per_group = layer.out_channels / layer.group;

  for (int64_t n = 0; n < y.shape[0]; ++n) {
    for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
      const int64_t group = channel / outputs_per_group, m = channel % outputs_per_group;
      std::vector<DotProduct> sums(product(spatial(y.shape)));
      for (int64_t c = group * inputs_per_group; c < (group + 1) * inputs_per_group; ++c) {
        const Estimate* image =
            &x.elements[(n * layer.in_channels + c) * product(spatial(x.shape))];
        const int64_t pair = layer.transposed ? c * outputs_per_group + m
                                              : channel * inputs_per_group + c % inputs_per_group;
        const Estimate* filter = &w.elements[pair * product(layer.kernel)];
        for (const Tap& tap : all_taps) {
          sums[tap.output].add(image[tap.input], filter[tap.kernel].value);
        }
      }
      for (DotProduct& sum : sums) {
        if (weights.bias) sum.add(1, weights.bias->value(channel));
        y.elements.push_back(sum.total(layer.type));
      }
    }
  }
  return y;
}

}  // namespace fluorite::test
