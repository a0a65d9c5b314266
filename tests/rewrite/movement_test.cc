#include <fmt/format.h>

#include "matchers.h"

namespace fluorite {
namespace {

TEST(RedundantReshape, NeedsProvablyEqualShapes) {
  EXPECT_THAT(R"(
      before (float[N, 3, 2] x) => (float[] y) <int64[3] same = {0, 3, -1}, int64[3] other = {0, 2, 3}> {
        a = Reshape(x, same)
        y = Reshape(a, other)
      })",
              RewritesTo("redundant_reshape", R"(
      after (float[N, 3, 2] x) => (float[] y) <int64[3] other = {0, 2, 3}> { y = Reshape(x, other) })"));
}

TEST(MergeReshapes, ResolvesZerosAgainstTheShapeInBetween) {
  EXPECT_THAT(R"(
      before (float[N, 2, 6] x) => (float[] y) <int64[3] a = {4, -1, 3}, int64[2] b = {0, -1}> {
        between = Reshape(x, a)
        y = Reshape(between, b)
      })",
              RewritesTo("merge_reshapes", R"(
      after (float[N, 2, 6] x) => (float[] y) <int64[2] b = {4, -1}> { y = Reshape(x, b) })"));
}

TEST(MergeReshapes, CancelsViewsOfAnyKind) {
  EXPECT_THAT(R"(
      before (float[N, M] x) => (float[] y) <int64[1] axis = {1}> {
        a = Unsqueeze(x, axis)
        b = Flatten(a)
        y = Exp(b)
      })",
              RewritesTo("merge_reshapes", "after (float[N, M] x) => (float[] y) { y = Exp(x) }"));
}

TEST(MergeReshapes, LeavesZerosThatItCannotRestate) {
  EXPECT_THAT(R"(
      model (float[N, M, 4] x) => (float[] y) <int64[1] axis = {0}, int64[5] b = {1, 0, 0, 2, 2}> {
        between = Unsqueeze(x, axis)
        y = Reshape(between, b)
      })",
              UnchangedBy("merge_reshapes"));
}

std::string computed_reshape(const std::string& tail) {
  return fmt::format(R"(
      before (float[N, 3, W] x) => (float[] y) <int64[1] rest = {{-1}}, int64[1] three = {{3}}> {{
        n = Shape <end = 1> (x)
        w = Shape <start = 2> (x)
        product = Mul(three, w)
        target = Concat <axis = 0> (n, {})
        y = Reshape(x, target)
      }})",
                     tail);
}

TEST(ConstantReshape, CopiesExtentsInsteadOfComputingThem) {
  EXPECT_THAT(computed_reshape("rest"), RewritesTo("constant_reshape dead_code", R"(
      after (float[N, 3, W] x) => (float[] y) <int64[2] t = {0, -1}> { y = Reshape(x, t) })"));
}

TEST(ConstantReshape, BringsNoMinusOneBesideABatchThatMayBeEmpty) {
  EXPECT_THAT(computed_reshape("product"), UnchangedBy("constant_reshape"));
}

TEST(RedundantTranspose, KnowsThatNoPermutationMeansReversal) {
  EXPECT_THAT(R"(
      before (float[N, N] x) => (float[N, N] y) {
        same = Transpose <perm = [0, 1]> (x)
        y = Transpose(same)
      })",
              RewritesTo("redundant_transpose",
                         "after (float[N, N] x) => (float[N, N] y) { y = Transpose(x) }"));
}

TEST(MergeTransposes, ComposesInOrder) {
  EXPECT_THAT(R"(
      before (float[3, 3, 3] x) => (float[] y, float[] back) {
        a = Transpose <perm = [1, 0, 2]> (x)
        y = Transpose <perm = [0, 2, 1]> (a)
        again = Transpose <perm = [1, 0, 2]> (a)
        back = Exp(again)
      })",
              RewritesTo("merge_transposes", R"(
      after (float[3, 3, 3] x) => (float[] y, float[] back) {
        y = Transpose <perm = [1, 2, 0]> (x)
        back = Exp(x)
      })"));
}

TEST(MergeTransposes, LooksThroughNothingElse) {
  EXPECT_THAT(
      "model (float[N, N] x) => (float[] y) { a = Transpose(x) b = Add(a, x) y = Transpose(b) }",
      UnchangedBy("merge_transposes"));
}

TEST(RedundantTile, OnlyOfOnes) {
  EXPECT_THAT(R"(
      before (float[N, 1] x) => (float[] y) <int64[2] ones = {1, 1}, int64[2] two = {1, 2}> {
        a = Tile(x, ones)
        y = Tile(a, two)
      })",
              RewritesTo("redundant_tile", R"(
      after (float[N, 1] x) => (float[] y) <int64[2] two = {1, 2}> { y = Tile(x, two) })"));
}

TEST(RedundantExpand, NotIfItAddsAnAxis) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[] y) <int64[1] one = {1}, int64[2] ones = {1, 1}> {
        a = Expand(x, one)
        y = Expand(a, ones)
      })",
              RewritesTo("redundant_expand", R"(
      after (float[N] x) => (float[] y) <int64[2] ones = {1, 1}> { y = Expand(x, ones) })"));
}

std::string reduction(const std::string& node, const std::string& type = "float") {
  return fmt::format(R"(
      model ({}[N, 2, 1, 1] x) => (float[] y) <int64[2] units = {{-1, 2}}, int64[2] mixed = {{1, 2}}> {{
        y = {}
      }})",
                     type, node);
}

TEST(UnitReduction, IsTheInput) {
  for (const std::string op : {"ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax", "ReduceProd"}) {
    EXPECT_THAT(reduction(op + "(x, units)"),
                RewritesTo("unit_reduction", reduction("Identity(x)")));
  }
  EXPECT_THAT(reduction("ReduceMin(x, units)", "bool"),
              RewritesTo("unit_reduction", reduction("Identity(x)", "bool")));
  EXPECT_THAT(reduction("ReduceSum <noop_with_empty_axes = 1> (x)"),
              RewritesTo("unit_reduction", reduction("Identity(x)")));
}

TEST(UnitReduction, SqueezesAsTheOpsetSpellsIt) {
  const std::string before = reduction("ReduceMean <axes = [3, 2], keepdims = 0> (x)");
  EXPECT_THAT(before, RewritesTo("unit_reduction", reduction("Squeeze <axes = [2, 3]> (x)"),
                                 {.opset = 12}));
  EXPECT_THAT(before, RewritesTo("unit_reduction", R"(
      after (float[N, 2, 1, 1] x) => (float[] y) <int64[2] axes = {2, 3}> { y = Squeeze(x, axes) })",
                                 {.opset = 13}));
}

TEST(UnitReduction, NotOverLongerAxesNorWithAFunctionApplied) {
  for (const char* node :
       {"ReduceSum(x, mixed)", "ReduceSum(x)", "ReduceL1(x, units)", "ReduceL2(x, units)",
        "ReduceSumSquare(x, units)", "ReduceLogSum(x, units)"}) {
    EXPECT_THAT(reduction(node), UnchangedBy("unit_reduction"));
  }
}

}  // namespace
}  // namespace fluorite
