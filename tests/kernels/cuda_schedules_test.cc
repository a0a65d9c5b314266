// The CUDA schedules that only large shapes or large models get, which the tests of each operator
// leave out on the simulator.
#include "convolution.h"
#include "gather.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"

namespace fluorite::test {
namespace {

const std::vector<Target> kCuda = {Target::kCuda};

struct LargeLayer {
  std::string name;
  Convolution layer;
  Shape size;  // Gives at least 128 large tiles, the last of them partial.
};

const LargeLayer kLargeLayers[] = {
    {"128_rows", make_layer(16, 63, {4}, {2}, {1, 1}), {3, 2729}},
    {"64_rows_in_separate_phases",
     make_layer(9, 60, {3, 3}, {2, 2}, {1, 1, 1, 1}, {.output_padding = {1, 0}}),
     {2, 41, 53}},
    {"32_rows_in_groups",
     forward(make_layer(16, 58, {3}, {}, {2, 2}, {.dilations = {2}, .group = 2})),
     {1, 8209}},
    {"chunks_that_span_taps",
     forward(make_layer(3, 64, {3, 3}, {2, 2}, {1, 1, 1, 1})),
     {1, 255, 259}},
};

using LargeTiles = TargetCaseTest<LargeLayer>;
FLUORITE_RUN_CASES_ON(LargeTiles, kCuda, kLargeLayers);

TEST_P(LargeTiles, ComputeTheSum) {
  const auto& [name, layer, size] = test_case();
  Random random;
  Weights weights = random_weights(layer, random);
  if (layer.transposed) weights.w = random.with_non_finite(weights.w);
  ModelBuilder builder;
  builder.output(add_layer(builder, layer, weights, builder.input("x", layer.input_dims())),
                 layer.rank());

  const Tensor x = random.with_non_finite(random.uniform(layer.input_shape(size)));
  EXPECT_THAT(Model(builder.text(), target())({{"x", x}}),
              CloseTo(expected_convolution(layer, weights, exactly(x))));
}

using CudaSchedules = TargetTest;
FLUORITE_RUN_ON(CudaSchedules, kCuda);

TEST_P(CudaSchedules, MultiplyMatricesInTilesOfEitherSize) {
  Model model(
      model_text("g (float[B, M, K] a, float[B, K, N] b) => (float[] y) { y = MatMul (a, b) }"),
      target());
  constexpr int64_t kDepth = 37;
  Random random;
  for (const int64_t batch : {1, 32}) {
    const Tensor a = random.with_non_finite(random.uniform({batch, 67, kDepth}));
    const Tensor b = random.uniform({batch, kDepth, 131});
    const Estimates y = tabulate({batch, 67, 131}, [&](const Index& at) {
      DotProduct sum;
      for (int64_t k = 0; k < kDepth; ++k)
        sum.add(a.at({at[0], at[1], k}), b.at({at[0], k, at[2]}));
      return sum.total(kFloat32);
    });
    EXPECT_THAT(model({{"a", a}, {"b", b}}), CloseTo(y));
  }
}

TEST_P(CudaSchedules, TakeChannelsLastInTilesOfEitherSize) {
  Model model(R"(<ir_version: 8, opset_import: ["" : 17, "paddle" : 1]>
      g (float[N, H, W, 16] x, float[16, 32, 2, 4] w) => (float[N, ?, ?, 32] y) {
        y = paddle.conv2d_transpose <strides = [1, 2], data_format = "NHWC"> (x, w)
      })",
              target());
  const Convolution layer = make_layer(16, 32, {2, 4}, {1, 2}, {}, {.has_bias = false});
  Random random;
  const Weights weights = random_weights(layer, random);
  for (const int64_t height : {3, 127}) {
    const Tensor x = random.uniform({1, height, 130, 16});
    const Estimates first = tabulate({1, 16, height, 130}, [&](const Index& at) {
      return Estimate(x.at({at[0], at[2], at[3], at[1]}));
    });
    const Estimates sum = expected_convolution(layer, weights, first);
    const Estimates y = tabulate({1, sum.shape[2], sum.shape[3], 32}, [&](const Index& at) {
      return sum.elements[ravel({at[0], at[3], at[1], at[2]}, sum.shape)];
    });
    EXPECT_THAT(model({{"x", x}, {"w", weights.w}}), CloseTo(y));
  }
}

TEST_P(CudaSchedules, TransposeSeveralOperandsInOneTile) {
  Model model(model_text(R"(g (float[M, N] a, double[M, N] b, uint8[M, N] c, float[N, M] d)
                              => (float[N, M] y) {
      narrowed = Cast <to = 1> (b)
      widened = Cast <to = 1> (c)
      largest = Max (a, narrowed, widened)
      turned = Transpose (largest)
      y = Min (turned, d)
    })"),
              target());
  Random random;
  for (const auto& [m, n] : {std::pair<int64_t, int64_t>{1, 1}, {3, 301}, {301, 6}, {131, 70}}) {
    const Tensor a = random.uniform({m, n}), b = random.uniform({m, n}, kFloat64);
    const Tensor c = random.uniform({m, n}, kUint8, 0, 1.2), d = random.uniform({n, m});
    const Estimates y = tabulate({n, m}, [&](const Index& at) {
      const Index from = {at[1], at[0]};
      const auto narrowed = static_cast<double>(static_cast<float>(b.at(from)));
      return Estimate(std::min(std::max({a.at(from), narrowed, c.at(from)}), d.at(at)));
    });
    EXPECT_THAT(model({{"a", a}, {"b", b}, {"c", c}, {"d", d}}), CloseTo(y));
  }
}

// More inputs than one routine takes, and than fit in a kernel's 4 KB of parameters.
TEST_P(CudaSchedules, ConcatenateVeryManyInputs) {
  const Branch branch{.dims = {"?", "N", "H", "W", "5"}, .permutation = {1, 3, 2, 0, 4}};
  const Gather gather{.branches = std::vector(67, branch)};
  Random random;
  Tensors inputs;
  for (size_t k = 0; k < gather.branches.size(); ++k) {
    inputs.emplace(gather.input_name(k), random.bits({random.between(0, 4), 2, 4, 3, 5}));
  }
  EXPECT_THAT(Model(gather_model(gather), target())(inputs),
              BitEquals(expected_gather(gather, inputs)));
}

}  // namespace
}  // namespace fluorite::test
