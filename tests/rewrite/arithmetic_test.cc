#include "matchers.h"

namespace fluorite {
namespace {

constexpr Setting kRelaxed{.tolerance = 1e-6};

TEST(PlusZero, DropsEitherZeroInEitherPlace) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[N] y) <float zero = {0}, float[1] minus = {-0.0}> {
        a = Add(zero, x)
        b = Add(a, minus)
        c = Sub(b, zero)
        y = Exp(c)
      })",
              RewritesTo("plus_zero", "after (float[N] x) => (float[N] y) { y = Exp(x) }"));
}

TEST(PlusZero, KeepsTheBroadcastShape) {
  EXPECT_THAT(R"(
      before (int32[3] x) => (int32[2, 3] y) <int32[2, 1] zero = {0, 0}> { y = Add(x, zero) })",
              RewritesTo("plus_zero fold_constants", R"(
      after (int32[3] x) => (int32[2, 3] y) <int64[2] shape = {2, 1}> { y = Expand(x, shape) })"));
}

TEST(PlusZero, NeedsEveryElementZeroAndSubtracted) {
  EXPECT_THAT(R"(
      model (float[2] x) => (float[2] a, float[2] b) <float zero = {0}, float[2] some = {0, 1e-30}> {
        a = Sub(zero, x)
        b = Add(x, some)
      })",
              UnchangedBy("plus_zero"));
}

TEST(PlusZero, LeavesAStretchThatTheOpsetCannotState) {
  EXPECT_THAT("model (float[3] x) => (float[2, 3] y) <float[2, 1] z = {0, 0}> { y = Add(x, z) }",
              UnchangedBy("plus_zero", {.opset = 7}));
}

TEST(TimesOne, DropsFactorsAndDivisors) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[N] y) <float one = {1}> {
        a = Mul(one, x)
        b = Mul(a, one)
        c = Div(b, one)
        y = Div(one, c)
      })",
              RewritesTo("times_one", R"(
      after (float[N] x) => (float[N] y) <float one = {1}> { y = Div(one, x) })"));
}

TEST(TimesOne, IgnoresADefaultThatTheCallerMayReplace) {
  EXPECT_THAT("model (float[N] x, float one) => (float[N] y) <float one = {1}> { y = Mul(x, one) }",
              UnchangedBy("rewrite"));
}

TEST(TimesZero, IntegersAndFiniteFloatsVanish) {
  EXPECT_THAT(R"(
      before (int32[N] x) => (int32[N] i, float[N] f) <int32 zero = {0}, float real = {0}> {
        square = Mul(x, x)
        i = Mul(zero, square)
        converted = Cast <to = 1> (x)
        finite = Relu(converted)
        f = Mul(finite, real)
      })",
              RewritesTo("rewrite", R"(
      after (int32[N] x) => (int32[N] i, float[N] f) <int32 zero = {0}, float real = {0}> {
        shape = Shape(x)
        i = Expand(zero, shape)
        f = Expand(real, shape)
      })"));
}

TEST(TimesZero, KeepsWhatMayBeNaN) {
  EXPECT_THAT(R"(
      model (float[N] x, int32[N] i) => (float[N] a, float16[N] b)
          <float zero = {0}, float16 half = {0}> {
        bounded = Tanh(x)
        a = Mul(bounded, zero)
        overflows = Cast <to = 10> (i)
        b = Mul(overflows, half)
      })",
              UnchangedBy("times_zero"));
}

TEST(MergeMultipliers, InAnyOperandOrder) {
  EXPECT_THAT(R"(
      before (float[N, 2] t) => (float[N, 2] y) <float a = {3}, float[2] b = {0.1, 5}> {
        u = Mul(a, t)
        v = Mul(u, b)
        y = Mul(a, v)
      })",
              RewritesTo("merge_multipliers", R"(
      after (float[N, 2] t) => (float[N, 2] y) <float[2] c = {0.9, 45}> { y = Mul(t, c) })",
                         kRelaxed));
}

TEST(MergeMultipliers, IntegersWrap) {
  EXPECT_THAT(R"(
      before (int8[N] t) => (int8[N] y) <int8 a = {100}> { u = Mul(t, a) y = Mul(u, a) })",
              RewritesTo("merge_multipliers", R"(
      after (int8[N] t) => (int8[N] y) <int8 c = {16}> { y = Mul(t, c) })"));
}

TEST(MergeMultipliers, NeitherOverflowsNorUnderflowsNorGrows) {
  EXPECT_THAT(R"(
      model (float[1] t) => (float[] over, float[] under, float[] grown)
          <float big = {1e20}, float small = {1e-20}, float[2] row = {2, 3}, float[2, 1] column = {4, 5}> {
        a = Mul(t, big)
        over = Mul(a, big)
        b = Mul(t, small)
        under = Mul(b, small)
        c = Mul(t, row)
        grown = Mul(c, column)
      })",
              UnchangedBy("merge_multipliers"));
}

TEST(MergeSums, IsExactInFirstPosition) {
  EXPECT_THAT(R"(
      before (float[N] a, float[N] x, float[1] z) => (float[N] y) { s = Sum(a, x, a) y = Sum(s, z) })",
              RewritesTo("merge_sums", R"(
      after (float[N] a, float[N] x, float[1] z) => (float[N] y) { y = Sum(a, x, a, z) })"));
}

TEST(MergeSums, ReassociatesElsewhereButRepeatsNoSum) {
  EXPECT_THAT(R"(
      before (float[N] a, float[N] b) => (float[N] y, float[N] shared) {
        shared = Sum(a, b)
        s = Sum(b, b)
        y = Sum(shared, s)
      })",
              RewritesTo("merge_sums", R"(
      after (float[N] a, float[N] b) => (float[N] y, float[N] shared) {
        shared = Sum(a, b)
        y = Sum(shared, b, b)
      })",
                         kRelaxed));
}

TEST(DropSumZeros, AnywhereAndKeepingTheShape) {
  EXPECT_THAT(R"(
      before (float[N] a, float[N] b) => (float[N] y, float[2, N] stretched, float none)
          <float zero = {0}, float[2, 1] column = {0, 0}> {
        shape = Shape(a)
        zeros = ConstantOfShape(shape)
        y = Sum(zeros, a, zero, b, zeros)
        stretched = Sum(zero, a, column)
        none = Sum(zero, zero)
      })",
              RewritesTo("drop_sum_zeros redundant_expand restate_shapes fold_constants", R"(
      after (float[N] a, float[N] b) => (float[N] y, float[2, N] stretched, float none)
          <float none = {0}, int64[2] shape = {2, 1}> {
        y = Sum(a, b)
        stretched = Expand(a, shape)
      })"));
}

TEST(DropSumZeros, IgnoresOtherFillers) {
  EXPECT_THAT(R"(
      model (float[N] a) => (float[N] y) {
        shape = Shape(a)
        ones = ConstantOfShape <value = float[1] {1}> (shape)
        y = Sum(a, ones)
      })",
              UnchangedBy("drop_sum_zeros"));
}

}  // namespace
}  // namespace fluorite
