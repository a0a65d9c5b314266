#include <gmock/gmock.h>

#include "network.h"
#include "support/compiler.h"
#include "support/fixtures.h"

namespace fluorite::test {
namespace {

using Value = Network::Value;

constexpr char kLeakyRelu[] = "LeakyRelu <alpha = 0.1>";
Estimate leaky(Estimate x) { return leaky_relu(x, 0.1f); }

Convolution upsample_2d(int64_t inputs, int64_t outputs, Convolution others = {}) {
  return make_layer(inputs, outputs, {4, 4}, {2, 2}, {1, 1, 1, 1}, std::move(others));
}

class ConvolutionFusion : public TargetTest {
 protected:
  void expect_one_kernel() { expect_one_kernel_and_no_intermediate(net_.text(), target()); }

  // Runs of an image `x`.
  static std::vector<Network::InputShapes> images(int64_t channels) {
    std::vector<Network::InputShapes> runs;
    for (const Shape& size : {Shape{0, 3, 2}, {1, 1, 1}, {2, 5, 7}, {1, 2, 37}, {2, 41, 53}}) {
      if (is_simulated(target()) && product(size) > 100) continue;
      runs.push_back({{"x", {size[0], channels, size[1], size[2]}}});
    }
    return runs;
  }

  Value image(int64_t channels) {
    return net_.input("x", {"N", std::to_string(channels), "H", "W"});
  }

  Network net_;
};
FLUORITE_RUN_ON(ConvolutionFusion, every_target());

TEST_P(ConvolutionFusion, TakesInASeparateBiasAndSigmoid) {
  const Value sum = net_.convolve(upsample_2d(7, 5, {.has_bias = false}), image(7));
  net_.output(net_.activation("Sigmoid", sigmoid, net_.add_bias(5, sum)));
  expect_one_kernel();
  net_.expect_right(target(), images(7));
}

TEST_P(ConvolutionFusion, TakesInBatchNormalizationAndRelu) {
  const Value sum = net_.convolve(upsample_2d(13, 18), image(13));
  net_.output(net_.activation("Relu", relu, net_.batch_norm(18, sum)));
  expect_one_kernel();
  net_.expect_right(target(), images(13));
}

TEST_P(ConvolutionFusion, NormalizesEachGroupsOwnChannels) {
  const Value sum = net_.convolve(upsample_2d(6, 9, {.group = 3}), image(6));
  net_.output(net_.relu6(net_.batch_norm(9, sum)));
  expect_one_kernel();
  net_.expect_right(target(), images(6));
}

TEST_P(ConvolutionFusion, AppliesTheEpilogueWhereNoTapReaches) {
  const Value sum = net_.convolve(make_layer(4, 3, {1, 2}, {2, 5}, {}), image(4));
  net_.output(net_.activation("Tanh", [](Estimate x) { return tanh(x); }, net_.batch_norm(3, sum)));
  expect_one_kernel();
  net_.expect_right(target(), images(4));
}

TEST_P(ConvolutionFusion, TakesInAResidual) {
  const Value sum = net_.batch_norm(10, net_.convolve(upsample_2d(9, 10), image(9)));
  const Value skip = net_.input("skip", {"N", "10", "H2", "W2"});
  net_.output(net_.activation(kLeakyRelu, leaky, net_.add(sum, skip)));
  expect_one_kernel();

  std::vector<Network::InputShapes> runs = images(9);
  for (Network::InputShapes& run : runs) {
    const Shape x = run.at("x");
    run["skip"] = {x[0], 10, 2 * x[2], 2 * x[3]};
  }
  net_.expect_right(target(), runs);
}

TEST_P(ConvolutionFusion, KeepsASumThatIsAlsoAnOutput) {
  const Value sum = net_.convolve(upsample_2d(5, 6), image(5));
  net_.output(sum);
  net_.output(net_.activation("Relu", relu, net_.batch_norm(6, sum)));
  net_.expect_right(target(), images(5));
}

// Sigmoid(0) is not 0, so a kernel that pads before it activates is wrong at the borders.
TEST_P(ConvolutionFusion, ActivatesBeforeTheLayer) {
  const Value activated = net_.activation("Sigmoid", sigmoid, image(5));
  net_.output(net_.convolve(upsample_2d(5, 6), activated));
  net_.expect_right(target(), images(5));
}

TEST_P(ConvolutionFusion, ChainsTheLayersOfAVocoder) {
  Value signal = net_.input("x", {"N", "12", "L"});
  for (const Convolution& layer :
       {make_layer(12, 8, {16}, {8}, {4, 4}), make_layer(8, 5, {4}, {2}, {1, 1}),
        make_layer(5, 1, {7}, {3}, {2, 2})}) {
    signal = net_.convolve(layer, net_.activation(kLeakyRelu, leaky, signal));
  }
  net_.output(signal);
  // Long before short, so that the arena holds another run's values.
  net_.expect_right(
      target(),
      {{{"x", {1, 12, 67}}}, {{"x", {0, 12, 3}}}, {{"x", {3, 12, 5}}}, {{"x", {1, 12, 1}}}});
}

TEST_P(ConvolutionFusion, TakesInWhatSurroundsAConv) {
  const Value shifted = net_.add_bias(5, image(5));  // Which the padding must not get.
  const Value sum = net_.convolve(forward(make_layer(5, 6, {3, 3}, {2, 2}, {1, 1, 1, 1})), shifted);
  net_.output(net_.activation("Relu", relu, net_.batch_norm(6, sum)));
  expect_one_kernel();
  net_.expect_right(target(), images(5));
}

TEST_P(ConvolutionFusion, GivesAnActivationToTheLayerBeforeIt) {
  const Value x = net_.activation("Relu", relu, net_.convolve(upsample_2d(6, 5), image(6)));
  net_.output(net_.convolve(upsample_2d(5, 3), x));
  net_.output(net_.convolve(upsample_2d(5, 2), x));
  using testing::ElementsAre;
  EXPECT_THAT(explain(net_.text(), target()).kernels,
              ElementsAre(ElementsAre("ConvTranspose", "Relu"), ElementsAre("ConvTranspose"),
                          ElementsAre("ConvTranspose")));
}

TEST_P(ConvolutionFusion, FeedsAGather) {
  const Value x = image(6);
  const Value coarse = net_.activation("Relu", relu, net_.convolve(upsample_2d(6, 5), x));
  const Value fine = net_.convolve(make_layer(5, 3, {2, 2}, {2, 2}, {}), coarse);
  net_.output(net_.gather({x, coarse, fine}));
  net_.expect_right(target(), images(6));
}

}  // namespace
}  // namespace fluorite::test
