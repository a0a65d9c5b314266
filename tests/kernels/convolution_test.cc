#include "convolution.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"

namespace fluorite::test {
namespace {

TEST(ConvolutionOracle, MatchesAWorkedExample) {
  const Estimates y = expected_convolution(make_layer(1, 1, {3}, {2}, {}),
                                           {.w = Tensor(kFloat32, {1, 1, 3}, {1, 10, 100})},
                                           exactly(Tensor(kFloat32, {1, 1, 3}, {1, 2, 3})));
  EXPECT_THAT(Tensor(kFloat32, {1, 1, 7}, {1, 10, 102, 20, 203, 30, 300}), CloseTo(y));
}

enum class Given { kAsConstants, kAtRunTime, kWithSymbolicChannels };

struct LayerCase {
  std::string name;
  Convolution layer;
  // Each size is the batch, then the spatial extents. These add to `small_sizes`, off the
  // simulator.
  std::vector<Shape> large_sizes;
  Given weights = Given::kAsConstants;
};

const LayerCase kLayers[] = {
    {"1d_defaults", make_layer(3, 5, {3}, {}, {}, {.has_bias = false}), {{2, 4099}}},
    {"1d_k4_s2", make_layer(32, 16, {4}, {2}, {1, 1}), {{1, 20011}}},
    {"1d_k16_s8", make_layer(24, 20, {16}, {8}, {4, 4}), {{1, 3001}}},
    {"1d_k64_s16_one_output", make_layer(34, 1, {64}, {16}, {}), {{2, 2003}}},
    {"1d_odd_stride", make_layer(7, 11, {11}, {5}, {3, 2}, {.output_padding = {4}}), {{3, 1009}}},
    {"1d_kernel_below_stride",
     make_layer(5, 3, {2}, {7}, {}, {.output_padding = {3}}),
     {{2, 1009}}},
    {"1d_dilation_shares_a_factor",
     make_layer(6, 9, {5}, {4}, {3, 0}, {.dilations = {6}, .output_padding = {5}}),
     {{1, 2003}}},
    {"1d_pads_beyond_the_kernel", make_layer(4, 4, {3}, {3}, {7, 5}), {{1, 1009}}},
    {"1d_output_shape",
     make_layer(3, 4, {5}, {2}, {}, {.output_shape = {30}}),
     {{2, 12}, {2, 14}, {1, 1009}}},
    {"1d_float64", make_layer(9, 6, {5}, {2}, {2, 1}, {.type = kFloat64}), {{2, 2003}}},

    {"2d_k4_s2", make_layer(32, 24, {4, 4}, {2, 2}, {1, 1, 1, 1}), {{1, 3, 700}, {2, 41, 37}}},
    {"2d_deep", make_layer(131, 67, {4, 4}, {2, 2}, {1, 1, 1, 1}), {{4, 8, 8}}},
    {"2d_k2_s2", make_layer(16, 32, {2, 2}, {2, 2}, {}), {{1, 3, 700}, {1, 64, 64}}},
    {"2d_k3_s2_output_padding",
     make_layer(13, 17, {3, 3}, {2, 2}, {1, 1, 1, 1}, {.output_padding = {1, 1}}),
     {{1, 700, 3}, {2, 47, 53}}},
    {"2d_to_rgb", make_layer(19, 3, {4, 4}, {2, 2}, {1, 1, 1, 1}), {{1, 3, 700}, {1, 127, 131}}},
    {"2d_one_channel", make_layer(1, 1, {3, 5}, {1, 3}, {0, 2, 1, 0}), {{2, 127, 131}}},
    {"2d_k16_s8", make_layer(3, 5, {16, 16}, {8, 8}, {4, 4, 4, 4}), {{1, 31, 47}}},
    {"2d_pointwise", make_layer(17, 9, {1, 1}, {}, {}), {{2, 61, 67}}},
    {"2d_depthwise",
     make_layer(11, 11, {4, 4}, {2, 2}, {1, 1, 1, 1}, {.group = 11}),
     {{1, 3, 700}, {2, 67, 71}}},
    {"2d_depthwise_multiplier", make_layer(4, 12, {3, 2}, {2, 3}, {}, {.group = 4}), {{1, 67, 71}}},
    {"2d_dilated_groups",
     make_layer(24, 20, {3, 3}, {2, 2}, {}, {.dilations = {3, 3}, .group = 4}),
     {{2, 59, 61}}},
    {"2d_same_upper",
     make_layer(5, 7, {3, 2}, {2, 3}, {}, {.auto_pad = "SAME_UPPER"}),
     {{1, 59, 61}}},
    {"2d_same_lower",
     make_layer(5, 7, {3, 4}, {2, 1}, {}, {.auto_pad = "SAME_LOWER"}),
     {{1, 59, 61}}},
    {"2d_valid", make_layer(5, 7, {2, 3}, {3, 2}, {}, {.auto_pad = "VALID"}), {{1, 59, 61}}},
    {"2d_output_shape_same_upper",
     make_layer(2, 3, {3, 3}, {2, 3}, {}, {.output_shape = {10, 20}, .auto_pad = "SAME_UPPER"}),
     {{1, 59, 61}}},
    {"2d_float64",
     make_layer(6, 10, {4, 3}, {2, 2}, {1, 0, 1, 2}, {.group = 2, .type = kFloat64}),
     {{1, 59, 61}}},
    {"2d_run_time_weights",
     make_layer(12, 18, {4, 4}, {2, 2}, {1, 1, 1, 1}),
     {{2, 41, 37}},
     Given::kAtRunTime},
    {"2d_run_time_depthwise",
     make_layer(5, 5, {3, 3}, {2, 2}, {}, {.group = 5}),
     {{1, 59, 61}},
     Given::kAtRunTime},

    {"3d_k2_s2", make_layer(16, 8, {2, 2, 2}, {2, 2, 2}, {}), {{1, 17, 19, 23}}},
    {"3d_k4_s2",
     make_layer(9, 7, {4, 4, 4}, {2, 2, 2}, {1, 1, 1, 1, 1, 1}),
     {{1, 11, 13, 17}, {1, 2, 3, 200}}},
    {"3d_every_axis_differs",
     make_layer(6, 4, {1, 3, 2}, {3, 1, 2}, {0, 2, 1, 0, 1, 0},
                {.dilations = {1, 2, 3}, .output_padding = {2, 1, 0}, .group = 2}),
     {{2, 11, 13, 17}}},

    {"conv_1d_dilated",
     forward(make_layer(19, 26, {7}, {}, {9, 9}, {.dilations = {3}})),
     {{2, 4099}}},
    {"conv_1d_patches", forward(make_layer(2, 13, {10}, {5}, {4, 5})), {{1, 20011}}},
    {"conv_2d_k3", forward(make_layer(67, 200, {3, 3}, {}, {1, 1, 1, 1})), {{2, 9, 23}}},
    {"conv_2d_stem",
     forward(make_layer(3, 16, {7, 7}, {2, 2}, {3, 3, 3, 3})),
     {{1, 3, 700}, {1, 67, 71}}},
    {"conv_2d_depthwise",
     forward(make_layer(6, 6, {3, 3}, {2, 2}, {}, {.auto_pad = "SAME_LOWER", .group = 6})),
     {{2, 127, 131}}},
    {"conv_2d_atrous",
     forward(make_layer(4, 5, {3, 3}, {}, {18, 18, 18, 18}, {.dilations = {18, 18}})),
     {{1, 59, 61}}},
    {"conv_2d_run_time_weights",
     forward(make_layer(70, 14, {3, 3}, {1, 3}, {1, 1, 1, 1})),
     {{2, 21, 37}},
     Given::kAtRunTime},
    {"conv_3d_float64",
     forward(make_layer(6, 4, {3, 1, 2}, {2, 1, 1}, {1, 0, 1, 2, 1, 0},
                        {.group = 2, .type = kFloat64})),
     {{2, 11, 13, 17}}},
};

// Batch 0, extents of 1 and primes, less those whose output the layer would crop to nothing.
std::vector<Shape> small_sizes(const Convolution& layer) {
  const std::vector<Shape> by_rank[] = {
      {{0, 5}, {1, 1}, {1, 2}, {3, 7}, {1, 32}, {2, 67}},
      {{0, 5, 3}, {1, 1, 1}, {2, 5, 7}, {1, 11, 1}, {1, 2, 37}},
      {{0, 3, 2, 4}, {1, 1, 1, 1}, {2, 3, 2, 5}, {1, 2, 1, 19}},
  };
  std::vector<Shape> sizes = by_rank[layer.kernel.size() - 1];
  std::erase_if(sizes, [&](const Shape& size) {
    const Shape output = expected_shape(layer, layer.input_shape(size));
    return std::any_of(output.begin() + 2, output.end(), [](int64_t extent) { return extent < 1; });
  });
  return sizes;
}

// Takes `x`, and, unless they are constants, `w` and `bias`.
std::string layer_model(const Convolution& layer, const Weights& weights, Given given) {
  ModelBuilder model;
  Dims x_dims = layer.input_dims(), w_dims, bias_dims = {std::to_string(layer.out_channels)};
  for (const int64_t extent : layer.weight_shape()) w_dims.push_back(std::to_string(extent));
  if (given == Given::kWithSymbolicChannels) x_dims[1] = w_dims[0] = w_dims[1] = bias_dims[0] = "?";

  const std::string x = model.input("x", x_dims, layer.type);
  const std::string y =
      given == Given::kAsConstants
          ? add_layer(model, layer, weights, x)
          : model.node(layer.operation(), {x, model.input("w", w_dims, layer.type),
                                           model.input("bias", bias_dims, layer.type)});
  model.output(y, layer.rank(), layer.type);
  return model.text();
}

// Returns the output that it checked.
Tensor expect_the_sum(Model& model, const Convolution& layer, const Weights& weights,
                      const Tensors& inputs) {
  const Tensor& x = inputs.at("x");
  const Tensor y = model(inputs);
  EXPECT_THAT(y, CloseTo(expected_convolution(layer, weights, exactly(x)), layer.type))
      << layer.operation() << " of " << x.type_text() << " and " << weights.w.type_text();
  return y;
}

Tensors layer_inputs(Tensor x, const Weights& weights, Given given) {
  if (given == Given::kAsConstants) return {{"x", std::move(x)}};
  return {{"x", std::move(x)}, {"w", weights.w}, {"bias", weights.bias.value()}};
}

class Layers : public TargetCaseTest<LayerCase> {
 protected:
  Tensor random_x(const Shape& size) {
    return random_.uniform(layer_.input_shape(size), layer_.type);
  }
  Tensors inputs(Tensor x) const { return layer_inputs(std::move(x), weights_, given_); }
  std::string text() const { return layer_model(layer_, weights_, given_); }

  const Convolution& layer_ = test_case().layer;
  const Given given_ = test_case().weights;
  Random random_;
  Weights weights_ = random_weights(layer_, random_);
};
FLUORITE_RUN_CASES_ON(Layers, every_target(), kLayers);

TEST_P(Layers, ComputeTheSum) {
  const Path folder = compile(text(), target());
  Model model = Model::open(folder, target());
  for (const Shape& size : small_sizes(layer_)) {
    expect_the_sum(model, layer_, weights_, inputs(random_x(size)));
    expect_the_sum(model, layer_, weights_, inputs(random_.with_non_finite(random_x(size))));
  }
  if (is_simulated(target())) return;

  for (const Shape& size : test_case().large_sizes) {
    const Tensors large = inputs(random_x(size));
    const Tensor y = expect_the_sum(model, layer_, weights_, large);
    for (const int threads : {1, 5}) {
      EXPECT_THAT(Model::open(folder, target(), {.threads = threads})(large), BitEquals(y))
          << "on " << threads << " threads rather than " << ModelOptions().threads;
    }
  }
}

// A kernel that pads its input with zeros, or inserts them, turns such a weight into stray NaNs.
TEST_P(Layers, ConfineNonFiniteWeights) {
  if (!layer_.transposed) GTEST_SKIP() << "a Conv's padding may be multiplied";
  weights_.w = random_.with_non_finite(weights_.w);
  Model model(text(), target());
  for (const Shape& size : small_sizes(layer_)) {
    expect_the_sum(model, layer_, weights_, inputs(random_x(size)));
  }
}

using Convolutions = TargetTest;
FLUORITE_RUN_ON(Convolutions, every_target());

TEST_P(Convolutions, TakeSymbolicChannelCounts) {
  constexpr Given kGiven = Given::kWithSymbolicChannels;
  Random random;
  for (Convolution varied :
       {make_layer(1, 1, {4, 3}, {2, 2}, {1, 0, 1, 1}),
        make_layer(3, 3, {5}, {3}, {}, {.group = 3}),
        forward(make_layer(2, 2, {3, 2}, {1, 2}, {1, 1, 1, 0}, {.group = 2}))}) {
    Model model(layer_model(varied, random_weights(varied, random), kGiven), target());
    for (const auto& [inputs, outputs] : {std::pair{1, 1}, {7, 13}, {33, 2}, {2, 37}, {521, 1}}) {
      varied.in_channels = inputs * varied.group;
      varied.out_channels = outputs * varied.group;
      for (const Shape& size : small_sizes(varied)) {
        const Weights weights = random_weights(varied, random);
        const Tensor x = random.uniform(varied.input_shape(size));
        expect_the_sum(model, varied, weights, layer_inputs(x, weights, kGiven));
      }
    }
  }
}

// Constant extents make masks constant, which takes other paths through LLVM.
TEST_P(Convolutions, TakeConstantExtents) {
  Random random;
  for (const auto& [layer, size] :
       {std::pair{make_layer(5, 7, {4, 4}, {}, {}), Shape{2, 1, 1}},
        {make_layer(3, 2, {5}, {2}, {1, 2}), {1, 3}},
        {forward(make_layer(3, 4, {3, 3}, {2, 2}, {1, 1, 1, 1})), {1, 5, 1}},
        {forward(make_layer(1, 1, {3}, {}, {1, 1})), {1, 2}}}) {
    const Weights weights = random_weights(layer, random);
    const Tensor x = random.uniform(layer.input_shape(size));
    Dims dims;
    for (const int64_t extent : x.shape()) dims.push_back(std::to_string(extent));
    ModelBuilder builder;
    builder.output(add_layer(builder, layer, weights, builder.input("x", dims)), layer.rank());
    Model model(builder.text(), target());
    expect_the_sum(model, layer, weights, {{"x", x}});
    expect_the_sum(model, layer, weights, {{"x", random.with_non_finite(x)}});
  }
}

Convolution random_layer(Random& random) {
  const int64_t axes = random.between(1, 3), most = axes == 3 ? 3 : 5;
  const int64_t group = random.one_in(2) ? 1 : random.between(2, 4);
  Convolution layer{.in_channels = group * random.between(1, 6),
                    .out_channels = group * random.between(1, 6),
                    .group = group,
                    .has_bias = random.one_in(2)};
  const char* const auto_pads[] = {"VALID", "SAME_UPPER", "SAME_LOWER"};
  if (random.one_in(2)) layer.auto_pad = auto_pads[random.between(0, 2)];
  const bool has_output_shape = random.one_in(4);
  for (int64_t axis = 0; axis < axes; ++axis) {
    layer.kernel.push_back(random.between(1, most));
    const int64_t stride = layer.strides.emplace_back(random.between(1, most));
    const int64_t dilation = layer.dilations.emplace_back(random.between(1, 3));
    layer.output_padding.push_back(random.between(0, std::max(stride, dilation) - 1));
    if (has_output_shape) layer.output_shape.push_back(random.between(1, 20));
    if (layer.auto_pad == "NOTSET") {
      layer.pads.insert(layer.pads.end(), {random.between(0, 2), random.between(0, 1)});
    }
  }
  return layer;
}

std::vector<LayerCase> seeded_layers() {
  std::vector<LayerCase> cases;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    cases.push_back({fmt::format("seed_{}", seed), random_layer(random)});
    if (seed % 2 != 0) continue;
    Convolution conv = forward(cases.back().layer);
    for (int64_t& pad : conv.pads) pad += 2;  // So that some of the small sizes fit.
    if (small_sizes(conv).size() >= 2) cases.push_back({fmt::format("conv_seed_{}", seed), conv});
  }
  return cases;
}

class SeededLayers : public Layers {};
FLUORITE_RUN_CASES_ON(SeededLayers, every_target(), seeded_layers());

TEST_P(SeededLayers, ComputeTheSum) {
  Model model(text(), target());
  const std::vector<Shape> sizes = small_sizes(layer_);
  ASSERT_GE(sizes.size(), 2) << layer_.operation();
  for (const Shape& size : sizes) expect_the_sum(model, layer_, weights_, inputs(random_x(size)));
}

}  // namespace
}  // namespace fluorite::test
