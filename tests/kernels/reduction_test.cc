#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/model_builder.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

using Terms = std::vector<double>;

// Applies `reduce` to the elements that differ only along `axes`, which stay as extents of 1.
Estimates reduced(const Tensor& x, const Shape& axes,
                  const std::function<Estimate(const Terms&)>& reduce) {
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  std::vector<Terms> groups(product(shape));
  for (int64_t offset = 0; offset < x.size(); ++offset) {
    Index at = unravel(offset, x.shape());
    for (const int64_t axis : axes) at[axis] = 0;
    groups[ravel(at, shape)].push_back(x.value(offset));
  }
  return tabulate(shape, [&](const Index& at) { return reduce(groups[ravel(at, shape)]); });
}

Estimate sum(const Terms& terms) {
  DotProduct total;
  for (const double term : terms) total.add(term, 1);
  return total.total(kFloat32);
}

Estimate largest(const Terms& terms) {
  double best = -HUGE_VAL;
  for (const double term : terms) best = term > best || std::isnan(term) ? term : best;
  return best;
}

struct Layout {
  std::string name;
  Shape axes;
};

const Layout kLayouts[] = {
    {"last", {2}}, {"middle", {1}}, {"first_and_last", {0, 2}}, {"all", {0, 1, 2}}};

using ReducedAxes = TargetCaseTest<Layout>;
FLUORITE_RUN_CASES_ON(ReducedAxes, every_target(), kLayouts);

TEST_P(ReducedAxes, GiveTheSumAndTheLargest) {
  const Shape& axes = test_case().axes;
  ModelBuilder builder;
  const std::vector<std::string> inputs = {builder.input("x", {"A", "B", "C"}),
                                           builder.integers(axes)};
  const std::string total = builder.output(builder.node("ReduceSum", inputs), 3);
  const std::string best = builder.output(builder.node("ReduceMax", inputs), 3);
  Model model(builder.text(), target());

  std::vector<Shape> shapes = {{0, 2, 3},  {2, 0, 3},  {2, 3, 0},     {1, 1, 1},
                               {3, 5, 37}, {2, 67, 3}, {1, 2, 17011}, {2, 1201, 3}};
  if (!is_simulated(target())) shapes.insert(shapes.end(), {{3, 41, 1543}, {1009, 2, 29}});
  Random random;
  for (const Shape& shape : shapes) {
    for (const Tensor& x : {random.uniform(shape), random.with_non_finite(random.uniform(shape))}) {
      const Tensors y = model.run({{"x", x}});
      EXPECT_THAT(y.at(total), CloseTo(reduced(x, axes, sum))) << x.type_text();
      EXPECT_THAT(y.at(best), CloseTo(reduced(x, axes, largest))) << x.type_text();
    }
  }
}

using Reductions = TargetTest;
FLUORITE_RUN_ON(Reductions, host_and_cuda());

// Added one by one in float32, a million tenths come out 1% too large.
TEST_P(Reductions, StayAccurateOverAMillionTerms) {
  Model model(
      model_text(R"(g (float[N, C] x) => (float[] all, float[] columns) <int64[1] first = {0}> {
      all = ReduceMean <keepdims = 0> (x)
      columns = ReduceMean <keepdims = 0> (x, first)
    })"),
      target());
  const Tensors y = model.run({{"x", Tensor(kFloat32, {1 << 20, 2}, Terms(2 << 20, 0.1))}});
  // Two levels of at most 1,024 terms each, at half an epsilon a term on average.
  const Estimate tenth(0.1, 0.1 * 512 * epsilon(kFloat32));
  EXPECT_THAT(y.at("all"), CloseTo({{}, {tenth}}));
  EXPECT_THAT(y.at("columns"), CloseTo({{2}, {tenth, tenth}}));
}

TEST_P(Reductions, FollowTheirDefinitions) {
  Model model(
      model_text(R"(g (float[2, 4] x) => (float[] l1, float[] l2, float[] squares, float[] log,
                                float[] product, float[] least, int64[] first, int64[] last) {
      l1 = ReduceL1 <axes = [1], keepdims = 0> (x)
      l2 = ReduceL2 <axes = [-1], keepdims = 0> (x)
      squares = ReduceSumSquare <axes = [0]> (x)
      log = ReduceLogSum <keepdims = 0> (x)
      product = ReduceProd <axes = [1], keepdims = 0> (x)
      least = ReduceMin <axes = [0], keepdims = 0> (x)
      first = ArgMax <axis = 1, keepdims = 0> (x)
      last = ArgMin <axis = 1, select_last_index = 1> (x)
    })",
                 13),
      target());
  const Tensors y = model.run({{"x", Tensor(kFloat32, {2, 4}, {-1, 3, 3, 9, -2, -2, 2, 2})}});
  EXPECT_THAT(y.at("l1"), BitEquals(Tensor(kFloat32, {2}, {16, 8})));
  EXPECT_THAT(y.at("l2"), WithinEpsilons(1, Tensor(kFloat32, {2}, {10, 4})));
  EXPECT_THAT(y.at("squares"), BitEquals(Tensor(kFloat32, {1, 4}, {5, 13, 13, 85})));
  EXPECT_THAT(y.at("log"), WithinEpsilons(2, Tensor(kFloat32, {}, {std::log(14)})));
  EXPECT_THAT(y.at("product"), BitEquals(Tensor(kFloat32, {2}, {-81, 16})));
  EXPECT_THAT(y.at("least"), BitEquals(Tensor(kFloat32, {4}, {-2, -2, 2, 2})));
  EXPECT_THAT(y.at("first"), BitEquals(Tensor(kInt64, {2}, {3, 2})));
  EXPECT_THAT(y.at("last"), BitEquals(Tensor(kInt64, {2, 1}, {0, 1})));
}

TEST_P(Reductions, StartFromEachTypesOwnExtremes) {
  Model model(
      model_text(
          R"(g (int8[2, N] signed, uint8[2, N] bytes, bool[2, N] flags) => (int8[] a, uint8[] b, bool[] c)
      <int64[1] axis = {1}> {
      a = ReduceMax <keepdims = 0> (signed, axis)
      b = ReduceMin <keepdims = 0> (bytes, axis)
      c = ReduceMin <keepdims = 0> (flags, axis)
    })"),
      target());
  const Tensors some = model.run({{"signed", Tensor(kInt8, {2, 2}, {-128, -100, 5, -5})},
                                  {"bytes", Tensor(kUint8, {2, 2}, {255, 200, 0, 9})},
                                  {"flags", Tensor(kBool, {2, 2}, {1, 1, 1, 0})}});
  EXPECT_THAT(some.at("a"), BitEquals(Tensor(kInt8, {2}, {-100, 5})));
  EXPECT_THAT(some.at("b"), BitEquals(Tensor(kUint8, {2}, {200, 0})));
  EXPECT_THAT(some.at("c"), BitEquals(Tensor(kBool, {2}, {1, 0})));
  const Tensors none = model.run({{"signed", Tensor(kInt8, {2, 0})},
                                  {"bytes", Tensor(kUint8, {2, 0})},
                                  {"flags", Tensor(kBool, {2, 0})}});
  EXPECT_THAT(none.at("a"), BitEquals(Tensor(kInt8, {2}, {-128, -128})));
  EXPECT_THAT(none.at("b"), BitEquals(Tensor(kUint8, {2}, {255, 255})));
  EXPECT_THAT(none.at("c"), BitEquals(Tensor(kBool, {2}, {1, 1})));
}

}  // namespace
}  // namespace fluorite::test
