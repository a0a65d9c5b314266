#include <fmt/ranges.h>

#include "convolution.h"

namespace fluorite::test {

Dims Convolution::input_dims() const {
  Dims dims(rank(), "?");
  dims[0] = "N";
  dims[1] = std::to_string(in_channels);
  return dims;
}

Shape Convolution::input_shape(Shape size) const {
  size.insert(size.begin() + 1, in_channels);
  return size;
}

Shape Convolution::weight_shape() const {
  Shape shape = kernel;
  shape.insert(shape.begin(), {transposed ? in_channels : out_channels,
                               (transposed ? out_channels : in_channels) / group});
  return shape;
}

std::string Convolution::operation() const {
  std::string attributes = fmt::format("group = {}", group);
  for (const auto& [name, values] : {std::pair{"kernel_shape", kernel},
                                     {"strides", strides},
                                     {"pads", pads},
                                     {"dilations", dilations},
                                     {"output_padding", output_padding},
                                     {"output_shape", output_shape}}) {
    if (!values.empty()) attributes += fmt::format(", {} = {}", name, values);
  }
  if (auto_pad != "NOTSET") attributes += fmt::format(", auto_pad = \"{}\"", auto_pad);
  return fmt::format("{} <{}>", transposed ? "ConvTranspose" : "Conv", attributes);
}

Convolution make_layer(int64_t in_channels, int64_t out_channels, Shape kernel, Shape strides,
                       Shape pads, Convolution others) {
  others.in_channels = in_channels;
  others.out_channels = out_channels;
  others.kernel = std::move(kernel);
  others.strides = std::move(strides);
  others.pads = std::move(pads);
  return others;
}

Convolution forward(Convolution layer) {
  layer.transposed = false;
  layer.output_padding = layer.output_shape = {};
  return layer;
}

Weights random_weights(const Convolution& layer, Random& random) {
  Weights weights{.w = random.uniform(layer.weight_shape(), layer.type)};
  if (layer.has_bias) weights.bias = random.uniform({layer.out_channels}, layer.type);
  return weights;
}

std::string add_layer(ModelBuilder& model, const Convolution& layer, const Weights& weights,
                      const std::string& x) {
  std::vector<std::string> inputs = {x, model.constant(weights.w)};
  if (weights.bias) inputs.push_back(model.constant(*weights.bias));
  return model.node(layer.operation(), inputs);
}

}  // namespace fluorite::test
