#include <fmt/format.h>

#include "matchers.h"

namespace fluorite {
namespace {

constexpr Setting kRelaxed{.tolerance = 1e-6};

TEST(FoldBatchNorm, CopiesASharedWeight) {
  EXPECT_THAT(R"(
      before (float[N, 1, L] x) => (float[] y, float[] plain)
          <float[2, 1, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}, float[2] scale = {4, -3},
           float[2] shift = {10, 20}, float[2] mean = {3, 5}, float[2] variance = {3, 0}> {
        c = Conv(x, w, b)
        y = BatchNormalization <epsilon = 1.0> (c, scale, shift, mean, variance)
        plain = Conv(x, w)
      })",
              RewritesTo("fold_batch_norm", R"(
      after (float[N, 1, L] x) => (float[] y, float[] plain)
          <float[2, 1, 2] w = {1, 2, 3, 4}, float[2, 1, 2] folded = {2, 4, -9, -12}, float[2] b = {6, 29}> {
        y = Conv(x, folded, b)
        plain = Conv(x, w)
      })",
                         kRelaxed));
}

std::string normalized_product(const std::string& shape) {
  return fmt::format(R"(
      before (float[{}] x) => (float[] y) <float[2, 2] w = {{1, 2, 3, 4}}, float[2] s = {{1, 4}}> {{
        product = MatMul(x, w)
        y = BatchNormalization <epsilon = 0.0> (product, s, s, s, s)
      }})",
                     shape);
}

TEST(FoldBatchNorm, IntoAMatrixOnlyAlongItsColumns) {
  EXPECT_THAT(normalized_product("N, 2"), RewritesTo("fold_batch_norm", R"(
      after (float[N, 2] x) => (float[] y) <float[2, 2] w = {1, 4, 3, 8}, float[2] b = {0, -4}> {
        product = MatMul(x, w)
        y = Add(product, b)
      })",
                                                     kRelaxed));
  EXPECT_THAT(normalized_product("N, 2, 2"), UnchangedBy("fold_batch_norm"));
}

TEST(FoldScale, FindsTheChannelsOfAGroupedTransposedWeight) {
  EXPECT_THAT(R"(
      before (float[N, 4, L] x) => (float[] y)
          <float[4, 2, 1] w = {1, 1, 2, 2, 1, 1, 2, 2}, float[4, 1] s = {1, 3, 5, 7}, float two = {2}> {
        c = ConvTranspose <group = 2> (x, w)
        scaled = Mul(s, c)
        y = Div(scaled, two)
      })",
              RewritesTo("fold_scale", R"(
      after (float[N, 4, L] x) => (float[] y) <float[4, 2, 1] w = {0.5, 1.5, 1, 3, 2.5, 3.5, 5, 7}> {
        y = ConvTranspose <group = 2> (x, w)
      })",
                         kRelaxed));
}

TEST(FoldScale, PassesTheBiasOfAMatrixOnTheLeft) {
  EXPECT_THAT(R"(
      before (float[2, N] x) => (float[] y) <float[2, 2] w = {1, 2, 3, 4}, float[2, 1] c = {2, 10}> {
        product = MatMul(w, x)
        biased = Add(c, product)
        y = Mul(biased, c)
      })",
              RewritesTo("fold_scale fold_bias", R"(
      after (float[2, N] x) => (float[] y) <float[2, 2] w = {2, 4, 30, 40}, float[2, 1] b = {4, 100}> {
        product = MatMul(w, x)
        y = Add(product, b)
      })",
                         kRelaxed));
}

TEST(FoldBias, GivesPaddlesOperatorABiasBeforeItsSize) {
  EXPECT_THAT(R"(
      before (float[N, 2, 2, 1] x) => (float[] y)
          <float[1, 2, 1, 1] w = {1, 2}, float[2] b = {3, 4}, int64[2] size = {4, 3}> {
        c = paddle.conv2d_transpose <data_format = "NHWC", strides = [2, 2]> (x, w, size)
        y = Sub(b, c)
      })",
              RewritesTo("fold_bias", R"(
      after (float[N, 2, 2, 1] x) => (float[] y)
          <float[1, 2, 1, 1] w = {-1, -2}, float[2] b = {3, 4}, int64[2] size = {4, 3}> {
        y = paddle.conv2d_transpose_bias <data_format = "NHWC", strides = [2, 2]> (x, w, b, size)
      })",
                         kRelaxed));
}

TEST(FoldBias, NeedsNoConstantWeight) {
  EXPECT_THAT(R"(
      before (float[N, 1, L] x, float[2, 1, 1] w) => (float[] y) <float[2, 1] b = {3, 4}> {
        c = Conv(x, w)
        biased = Add(c, b)
        y = Mul(biased, b)
      })",
              RewritesTo("fold_bias fold_scale", R"(
      after (float[N, 1, L] x, float[2, 1, 1] w) => (float[] y) <float[2] b = {3, 4}, float[2, 1] s = {3, 4}> {
        c = Conv(x, w, b)
        y = Mul(c, s)
      })"));
}

TEST(FoldIntoWeights, RefusesOtherAxesOtherUsesAndLossOfRange) {
  for (const char* tail :
       {"y = Mul(c, along_length)", "y = Add(c, along_length)", "y = Add(c, deeper)",
        "y = Div(two, c)", "scaled = Mul(c, two) y = Add(scaled, c)", "y = Div(c, zero)",
        "y = Mul(c, overflows)", "y = Mul(c, underflows)"}) {
    EXPECT_THAT(fmt::format(R"(
        model (float[N, 1, 2] x) => (float[] y)
            <float[2, 1, 1] w = {{1e35, 1e-35}}, float[2] along_length = {{2, 3}}, float[1, 1, 2, 1] deeper = {{2, 3}},
             float two = {{2}}, float zero = {{0}}, float overflows = {{1e4}}, float underflows = {{1e-4}}> {{
          c = Conv(x, w)
          {}
        }})",
                            tail),
                UnchangedBy("fold_scale fold_bias"));
  }
}

TEST(FoldIntoWeights, RefusesAScaleUnderWhichCancellingTermsOverflow) {
  EXPECT_THAT(R"(
      model (float[N, 2] x) => (float[] y) <float[2, 1] w = {1, -1}, float scale = {1e36}> {
        difference = MatMul(x, w)
        y = Mul(difference, scale)
      })",
              UnchangedBy("fold_scale"));
}

}  // namespace
}  // namespace fluorite
