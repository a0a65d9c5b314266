// Derivatives are checked against finite differences in python/test_gradient.py.

#include <fmt/format.h>

#include "graph/lower.h"
#include "ir/error.h"
#include "matchers.h"

namespace fluorite {
namespace {

using testing::AllOf, testing::HasSubstr, testing::ThrowsMessage;

constexpr Setting kOnlyStructure{.runs = false};

TEST(ExpandGradient, OfTenTimesX) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[N] dx) <float ten = {10}> {
        y = Mul(x, ten)
        dx = ai.onnx.preview.training.Gradient <xs = ["x"], y = "y"> (x)
      })",
              RewritesTo("rewrite", R"(
      after (float[N] x) => (float[N] dx) <float ten = {10}> {
        shape = Shape(x)
        dx = Expand(ten, shape)
      })",
                         kOnlyStructure));
}

TEST(ExpandGradient, ComputesOnlyWhatIsUsed) {
  EXPECT_THAT(R"(
      before (float a, float b) => (float db) <float one = {1}> {
        unsupported = Mod <fmod = 1> (a, one)
        y = Mul(unsupported, b)
        da, db = ai.onnx.preview.training.Gradient <xs = ["a", "b"], y = "y"> (a, b)
      })",
              RewritesTo("rewrite", R"(
      after (float a, float b) => (float db) <float one = {1}> { db = Mod <fmod = 1> (a, one) })",
                         kOnlyStructure));
}

TEST(ExpandGradient, RefusesByName) {
  const auto expand = [](const std::string& gradient) {
    return [=] {
      rewrite(read_graph(fmt::format(R"(
          model (float[N] x, int32[N] i) => (float[N] dx) {{
            [remainder] y = Mod <fmod = 1> (x, x)
            [grad] dx = ai.onnx.preview.training.Gradient {}
          }})",
                                     gradient)),
              {});
    };
  };
  const auto says = [](const char* node, const char* cause) {
    return ThrowsMessage<Error>(AllOf(HasSubstr(node), HasSubstr(cause)));
  };
  EXPECT_THAT(expand(R"(<xs = ["x"], y = "y"> (x))"), says("'remainder'", "derivative of Mod"));
  EXPECT_THAT(expand(R"(<xs = ["x"], y = "lost"> (x))"), says("'grad'", "'lost'"));
  EXPECT_THAT(expand(R"(<xs = ["x"], y = "y"> (x, x))"), says("'grad'", "2 inputs"));
  EXPECT_THAT(expand(R"(<xs = ["i"], y = "y"> (i))"), says("'grad'", "'i' is not a float"));
  EXPECT_THAT(expand(R"(<xs = ["x"], y = "y"> (i))"), says("'grad'", "stands for 'x'"));
}

std::string averaged(const std::string& nodes) {
  return fmt::format(R"(
      model (float[2] x, float[2] local) => (float[2] y)
          <float quarter = {{0.25}}, float[2] z = {{2, 3}}, float[2] square = {{4, 9}}> {{ {} }})",
                     nodes);
}

constexpr Setting kFourReplicas{.replicas = 4, .is_for_export = true, .runs = false};

TEST(AddBeforeAllReduce, InAnyOrderAndForASquare) {
  const std::string after =
      averaged("a = Add(square, x) s = com.microsoft.AllReduce(a) y = Mul(s, quarter)");
  for (const char* tail : {"m = Mul(quarter, s) y = Add(square, m)",
                           "m = Mul(s, quarter) zz = Mul(z, z) y = Add(m, zz)"}) {
    EXPECT_THAT(averaged(std::string("s = com.microsoft.AllReduce(x) ") + tail),
                RewritesTo("rewrite", after, kFourReplicas));
  }
}

TEST(AddBeforeAllReduce, NeedsTheMeanAndOneAddendEverywhere) {
  const auto adding = [](const std::string& addend) {
    return averaged("s = com.microsoft.AllReduce(x) m = Mul(s, quarter) y = Add(m, " + addend +
                    ")");
  };
  EXPECT_THAT(adding("local"), UnchangedBy("rewrite", kFourReplicas));
  EXPECT_THAT(adding("quarter"), UnchangedBy("rewrite", kFourReplicas));
  EXPECT_THAT(adding("z"), UnchangedBy("rewrite", {.replicas = 3, .is_for_export = true}));
  EXPECT_THAT(adding("z"), UnchangedBy("rewrite", {.is_for_export = true}));
  EXPECT_THAT(adding("z"), UnchangedBy("rewrite", {.replicas = 4}));
}

TEST(SingleReplica, IsTheOnlyWayToCompileAnAllReduce) {
  const std::string model = averaged("s = com.microsoft.AllReduce(x) y = Exp(s)");
  EXPECT_THAT(model, RewritesTo("", averaged("y = Exp(x)"), {.replicas = 1, .runs = false}));
  EXPECT_THAT([&] { lower_to_stages(rewrite(read_graph(model), {.replicas = 2}).graph); },
              ThrowsMessage<Error>(HasSubstr("--replicas 1")));
}

}  // namespace
}  // namespace fluorite
