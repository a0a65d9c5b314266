#include <fmt/format.h>

#include "matchers.h"

namespace fluorite {
namespace {

TEST(ScatterToConcat, TakesConstantIndices) {
  EXPECT_THAT(R"(
      before (float[5, N] x, float[2, N] u) => (float[] y) <int64[2, 1] at = {-4, -3}> {
        y = ScatterND(x, at, u)
      })",
              RewritesTo("scatter_to_concat", R"(
      after (float[5, N] x, float[2, N] u) => (float[] y)
          <int64[1] zero = {0}, int64[1] one = {1}, int64[1] three = {3},
           int64[1] end = {9223372036854775807}> {
        front = Slice(x, zero, one, zero)
        back = Slice(x, three, end, zero)
        y = Concat <axis = 0> (front, u, back)
      })"));
}

TEST(ScatterToConcat, TakesAGridOfRanges) {
  EXPECT_THAT(R"(
      before (float[N, 3] x, float[N] u) => (float[] y)
          <int64 first = {0}, int64 step = {1}, int64[1] last = {1}, int64[1, 1] two = {2}> {
        shape = Shape(x)
        n = Gather(shape, first)
        range = Range(first, n, step)
        rows = Unsqueeze(range, last)
        like = Shape(rows)
        columns = Expand(two, like)
        at = Concat <axis = 1> (rows, columns)
        y = ScatterND(x, at, u)
      })",
              RewritesTo("scatter_to_concat", R"(
      after (float[N, 3] x, float[N] u) => (float[] y)
          <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
        front = Slice(x, zero, two, one)
        column = Unsqueeze(u, one)
        y = Concat <axis = 1> (front, column)
      })"));
}

TEST(ScatterToConcat, IgnoresIndicesThatAreNoBox) {
  for (const char* indices : {"0, 1, 3", "2, 1, 0", "1, 1, 1", "0, 2, 4", "-1, 0, 1"}) {
    EXPECT_THAT(fmt::format(R"(
        g (float[5, N] x, float[3, N] u) => (float[] y) <int64[3, 1] at = {{{}}}> {{
          y = ScatterND(x, at, u)
        }})",
                            indices),
                UnchangedBy("scatter_to_concat"));
  }
}

}  // namespace
}  // namespace fluorite
