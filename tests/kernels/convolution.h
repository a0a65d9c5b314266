// A Conv or ConvTranspose layer: its attributes, its node, and its oracle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/estimate.h"
#include "support/model_builder.h"
#include "support/random.h"

namespace fluorite::test {

// An empty list is an absent attribute.
struct Convolution {
  int64_t in_channels, out_channels;
  Shape kernel, strides, pads, dilations, output_padding, output_shape;
  std::string auto_pad = "NOTSET";
  int64_t group = 1;
  bool has_bias = true;
  ElementType type = kFloat32;
  bool transposed = true;

  size_t rank() const { return kernel.size() + 2; }
  // With a symbolic batch and symbolic spatial extents.
  Dims input_dims() const;
  // `size` is the batch, then the spatial extents.
  Shape input_shape(Shape size) const;
  Shape weight_shape() const;
  // "Conv <attributes>"
  std::string operation() const;
};

// The usual attributes in order, then any others by name.
Convolution make_layer(int64_t in_channels, int64_t out_channels, Shape kernel, Shape strides,
                       Shape pads, Convolution others = {});

// The same attributes on a Conv.
Convolution forward(Convolution layer);

struct Weights {
  Tensor w;
  std::optional<Tensor> bias;
};

Weights random_weights(const Convolution& layer, Random& random);

// Adds the layer with constant weights, and returns its result.
std::string add_layer(ModelBuilder& model, const Convolution& layer, const Weights& weights,
                      const std::string& x);

// A layer refuses an input for which a spatial extent of this is below 1.
Shape expected_shape(const Convolution& layer, const Shape& input);

Estimates expected_convolution(const Convolution& layer, const Weights& weights,
                               const Estimates& x);

}  // namespace fluorite::test
