#include "front_end.h"

namespace fluorite {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Symbols, AnonymousExtentsAreNamedAfterTheirAxes) {
  const Graph graph = infer({"(float[N, ?, -1, N] x) => (float[7] y) { y = Relu(x) }"});
  EXPECT_EQ(to_string(graph.values[graph.outputs[0]].type), "float32[N, x.1, x.2, N]");
  EXPECT_EQ(graph.bindings.size(), 3);
}

TEST(Symbols, RangesBecomeGuardsAndFacts) {
  const Text text{.graph = "(float[N, H, 1] x) => (float[] y) { y = Squeeze(x) }",
                  .ranges = {{"N", 4, 4, 4}, {"x.1", 2, 8, 64}}};
  EXPECT_EQ(result_type(text), "float32[4, H]");
  EXPECT_THAT(guards(text), ElementsAre(Mentions("H >= 2", "64 >= H")));
  EXPECT_EQ(infer(text).bindings.at(0).typical, 8);
}

TEST(Symbols, BadRangesAreRefused) {
  const auto refusal_of = [](const std::vector<DimRange>& ranges) {
    return refusal(
        {.graph = "(float[N, ?, 3] x) => (float[] y) { y = Relu(x) }", .ranges = ranges});
  };
  EXPECT_THAT(refusal_of({{"batch", 1, 1, 1}}), Mentions("'batch'", "one of N, x.1"));
  EXPECT_THAT(refusal_of({{"N", 4, 2, 8}}), Mentions("4:2:8"));
  EXPECT_THAT(refusal_of({{"x.2", 4, 4, 4}}), Mentions("input 'x'", "x.2 is 3"));
  EXPECT_THAT(refusal_of({{"N", 1, 1, 1}, {"x.0", 2, 2, 2}}), Mentions("another range"));
}

TEST(Symbols, OnlyInputsThatDecideShapesAreBound) {
  const Text text{R"((int64[1] rows, int64[2] data) => (int64[] y) {
    doubled = Add(rows, rows)
    columns = Shape(data)
    target = Concat <axis = 0> (doubled, columns)
    y = Expand(data, target)
  })"};
  EXPECT_EQ(result_type(text), "int64[2*rows[0], 2]");
  EXPECT_THAT(guards(text), ElementsAre("(rows[0] >= 0)"));
  EXPECT_THAT(infer(text).bindings,
              ElementsAre(testing::Field(&Binding::source, Binding::Source::kElement)));
}

TEST(Shapes, ConcatUnifiesTheOtherAxes) {
  const Text text{
      "(float[N, A] a, float[M, B] b) => (float[] y) { y = Concat <axis = -1> (b, a) }"};
  EXPECT_EQ(result_type(text), "float32[N, A + B]");
  EXPECT_THAT(guards(text), ElementsAre("(N == M)"));
}

TEST(Shapes, BroadcastingIsCheckedOnce) {
  const Text text{"(float[M] a, float[N] b) => (float[] y) { t = Add(a, b) y = Mul(t, a) }"};
  EXPECT_THAT(result_type(text),
              testing::AnyOf("float32[broadcast(M, N)]", "float32[broadcast(N, M)]"));
  EXPECT_THAT(guards(text), testing::SizeIs(1));
}

TEST(Shapes, ExtentsThatCannotBeOneBroadcastByBeingEqual) {
  const Text text{.graph = "(float[M] a, float[N] b) => (float[] y) { y = Add(a, b) }",
                  .ranges = {{"M", 2, 2, 9}, {"N", 2, 2, 9}}};
  EXPECT_EQ(result_type(text), "float32[M]");
  EXPECT_EQ(guards(text).back(), "(M == N)");
}

TEST(Shapes, ShapeArithmeticVanishes) {
  const Text text{
      R"((float[N, 6, H] x) => (float[] y) <int64 zero = {0}, int64[1] first = {0}, int64[1] rest = {-1}> {
    shape = Shape(x)
    batch = Gather(shape, zero)
    listed = Unsqueeze(batch, first)
    target = Concat <axis = 0> (listed, rest)
    y = Reshape(x, target)
  })"};
  EXPECT_EQ(result_type(text), "float32[N, 6*H]");
  EXPECT_THAT(guards(text), IsEmpty());
}

TEST(Shapes, ReshapeToAProductOfExtentsStaysAProduct) {
  EXPECT_EQ(result_type({R"((float[H, W] x) => (float[] y) <int64[1] first = {0}> {
              size = Size(x)
              target = Unsqueeze(size, first)
              y = Reshape(x, target)
            })"}),
            "float32[H*W]");
}

TEST(Shapes, InexactReshapeIsGuarded) {
  const Text text{"(float[N] x) => (float[] y) <int64[2] to = {-1, 3}> { y = Reshape(x, to) }"};
  EXPECT_EQ(result_type(text), "float32[floor(N/3), 3]");
  EXPECT_THAT(guards(text), ElementsAre("(N == 3*floor(N/3))"));
}

TEST(Shapes, AChainOfCropsHasOneFormula) {
  EXPECT_EQ(
      result_type({R"((float[H] x) => (float[] y) <int64[1] start = {1}, int64[1] end = {-2}> {
              a = Slice(x, start, end)
              b = Slice(a, start, end)
              y = Slice(b, start, end)
            })"}),
      "float32[max(0, H - 9)]");
}

TEST(Shapes, SliceToTheEndsOfInt64KeepsTheExtent) {
  EXPECT_EQ(result_type({R"((float[H, W] x) => (float[] y) <
                int64[2] starts = {0, 9223372036854775807},
                int64[2] ends = {9223372036854775807, -9223372036854775808},
                int64[2] steps = {1, -1}> {
              y = Slice(x, starts, ends, "", steps)
            })"}),
            "float32[H, W]");
}

TEST(Shapes, ConvTransposeGivesExactFormulas) {
  const auto type_with = [](const std::string& attributes) {
    return result_type(
        {"(float[N, C, I] x, float[4, 3, 3] w) => (float[] y) { y = ConvTranspose <" + attributes +
         "> (x, w) }"});
  };
  EXPECT_EQ(type_with("strides = [2], pads = [1, 1], output_padding = [1]"), "float32[N, 3, 2*I]");
  EXPECT_EQ(type_with("dilations = [2], group = 2"), "float32[N, 6, I + 4]");
  EXPECT_EQ(type_with(R"(strides = [2], auto_pad = "SAME_LOWER")"), "float32[N, 3, 2*I]");
  EXPECT_EQ(type_with(R"(strides = [4], auto_pad = "SAME_UPPER")"), "float32[N, 3, 4*I - 1]");
  EXPECT_EQ(type_with("output_shape = [8]"), "float32[N, 3, 8]");
}

TEST(Shapes, ConvTransposeGuardsWhatItCannotProve) {
  EXPECT_THAT(guards({R"((float[N, C, I] x, float[4, 3, 3] w) => (float[] y) {
                y = ConvTranspose <pads = [2, 2]> (x, w)
              })"}),
              ElementsAre("(C == 4)", "(I >= 1)", "(I >= 3)"));
}

}  // namespace
}  // namespace fluorite
