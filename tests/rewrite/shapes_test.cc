#include "matchers.h"

namespace fluorite {
namespace {

TEST(RestateShapes, GathersExtentsAtOnce) {
  EXPECT_THAT(R"(
      before (float[N, C, W] x) => (int64[3] y) <int64 first = {0}, int64 last = {2}, int64[1] axis = {0}, int64[1] rest = {-1}> {
        shape = Shape(x)
        n = Gather(shape, first)
        w = Gather(shape, last)
        narrow = Cast <to = 6> (w)
        wide = Cast <to = 7> (narrow)
        a = Unsqueeze(wide, axis)
        b = Unsqueeze(n, axis)
        y = Concat <axis = 0> (a, b, rest)
      })",
              RewritesTo("restate_shapes", R"(
      after (float[N, C, W] x) => (int64[3] y) <int64[2] picked = {2, 0}, int64[1] rest = {-1}> {
        shape = Shape(x)
        extents = Gather(shape, picked)
        y = Concat <axis = 0> (extents, rest)
      })"));
}

TEST(RestateShapes, CollectsArithmetic) {
  EXPECT_THAT(R"(
      before (float[N, H] x) => (int64[1] y) <int64[1] one = {1}> {
        h = Shape <start = 1> (x)
        a = Sub(h, one)
        b = Add(a, a)
        c = Add(b, h)
        d = Sub(c, a)
        y = Mul(d, one)
      })",
              RewritesTo("restate_shapes", R"(
      after (float[N, H] x) => (int64[1] y) <int64[1] one = {1}, int64[1] two = {2}> {
        h = Shape <start = 1, end = 2> (x)
        twice = Mul(h, two)
        y = Sub(twice, one)
      })"));
}

TEST(RestateShapes, ComputesNothingForItsShapeAlone) {
  EXPECT_THAT(R"(
      before (float[N, 3] x, int32[2] repeats) => (int64 y) {
        wide = Cast <to = 7> (repeats)
        tiled = Tile(x, wide)
        y = Size(tiled)
      })",
              RewritesTo("restate_shapes", R"(
      after (float[N, 3] x, int32[2] repeats) => (int64 y) <int64 zero = {0}, int64 one = {1}, int64 three = {3}> {
        shape = Shape(x)
        n = Gather(shape, zero)
        wide = Cast <to = 7> (repeats)
        rows = Gather(wide, zero)
        columns = Gather(wide, one)
        a = Mul(n, rows)
        b = Mul(a, columns)
        y = Mul(b, three)
      })"));
}

TEST(RestateShapes, MeasuresAnInputRatherThanAnIntermediate) {
  EXPECT_THAT(
      "before (float[N, 2] x) => (float[] a, int64[2] y) { a = Exp(x) y = Shape(a) }",
      RewritesTo("restate_shapes",
                 "after (float[N, 2] x) => (float[] a, int64[2] y) { a = Exp(x) y = Shape(x) }"));
}

TEST(RestateShapes, KeepsAMeasurementThatIsShorterThanItsFormula) {
  EXPECT_THAT(
      "model (float[N, 2] x) => (float[] a, int64[2] y) { a = Concat <axis = 0> (x, x) y = "
      "Shape(a) }",
      UnchangedBy("restate_shapes"));
}

}  // namespace
}  // namespace fluorite
