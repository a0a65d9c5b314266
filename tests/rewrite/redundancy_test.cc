#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "graph/rewrite/constants.h"
#include "matchers.h"

namespace fluorite {
namespace {

TEST(DeadCode, KeepsANodeOfWhichOneResultIsUsed) {
  EXPECT_THAT(R"(
      before (float[4] x) => (float[2] y) {
        y, unused = Split <num_outputs = 2> (x)
        dead = Exp(unused)
      })",
              RewritesTo("dead_code", R"(
      after (float[4] x) => (float[2] y) { y, unused = Split <num_outputs = 2> (x) })"));
}

TEST(CommonSubexpressions, SeesThroughRepeatedConstants) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[N] y) <float two = {2}, float again = {2}> {
        a = Mul(x, two)
        b = Mul(x, again)
        c = Elu <alpha = 0.5> (a)
        d = Elu <alpha = 0.5> (b)
        y = Add(c, d)
      })",
              RewritesTo("common_subexpressions", R"(
      after (float[N] x) => (float[N] y) <float two = {2}> {
        a = Mul(x, two)
        c = Elu <alpha = 0.5> (a)
        y = Add(c, c)
      })"));
}

TEST(CommonSubexpressions, TellsApartAttributesZerosRanksAndOperandOrder) {
  EXPECT_THAT(R"(
      model (float x, float z) => (float[] y) <float plus = {0}, float minus = {-0.0}, float[1] list = {0}> {
        a = Elu <alpha = 0.5> (x)
        b = Elu <alpha = 0.25> (x)
        c = Div(x, plus)
        d = Div(x, minus)
        e = Div(x, list)
        f = Sub(x, z)
        g = Sub(z, x)
        y = Sum(a, b, c, d, e, f, g)
      })",
              UnchangedBy("common_subexpressions"));
}

TEST(FoldConstants, LeavesWhatDependsOnAnInput) {
  EXPECT_THAT(R"(
      before (float[N, 2] x) => (float[N, 2] y) <float[2] c = {4, 9}> {
        width = Shape <start = 1> (x)
        real = Cast <to = 1> (width)
        root = Sqrt(c)
        sum = Add(root, real)
        y = Mul(x, sum)
      })",
              RewritesTo("fold_constants", R"(
      after (float[N, 2] x) => (float[N, 2] y) <float[2] c = {4, 5}> { y = Mul(x, c) })"));
}

// Too large for shape inference to know its elements, and for the interpreter.
std::string with_weight(const std::string& nodes) {
  std::vector<int> counting(60 * 80);
  std::iota(counting.begin(), counting.end(), 0);
  return fmt::format(R"(
      model (float[1] x) => (float[] y)
          <float[60, 80] w = {{{}}}, float half = {{0.5}}, int64[3] twice = {{2, 1, 1}}> {{ {} }})",
                     fmt::join(counting, ", "), nodes);
}

TEST(FoldConstants, MovesAndScalesWeights) {
  const Graph graph = rewrite_with("fold_constants", read_graph(with_weight(R"(
      turned = Transpose(w)
      halved = Mul(turned, half)
      y = Cast <to = 6> (halved))")))
                          .graph;
  ASSERT_THAT(graph.nodes, testing::IsEmpty());
  const std::vector<double> elements = reals(graph.values[graph.outputs[0]]);
  ASSERT_EQ(elements.size(), 60 * 80);
  for (size_t k = 0; k < elements.size(); ++k)
    ASSERT_EQ(elements[k], (k % 60 * 80 + k / 60) / 2) << k;
}

TEST(FoldConstants, NeverGrowsTheModel) {
  for (const char* nodes : {"y = Expand(w, twice)", "y = Cast <to = 11> (w)",
                            "a = Neg(w) b = Add(x, w) y = Mul(a, b)"}) {
    EXPECT_THAT(with_weight(nodes), UnchangedBy("fold_constants"));
  }
}

}  // namespace
}  // namespace fluorite
