#include "gather.h"

#include <fmt/ranges.h>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

TEST(GatherOracle, MatchesAWorkedExample) {
  const Branch branch{.permutation = {0, 2, 1}};
  const Tensors inputs = {{"x_0", Tensor(kFloat32, {1, 2, 2}, {0, 1, 2, 3})},
                          {"x_1", Tensor(kFloat32, {1, 2, 1}, {4, 5})}};
  EXPECT_THAT(expected_gather({.branches = {branch, branch}}, inputs),
              BitEquals(Tensor(kFloat32, {1, 6}, {0, 2, 1, 3, 4, 5})));
}

void expect_bit_exact(Model& model, const Gather& gather, const std::vector<Shape>& shapes) {
  SCOPED_TRACE(fmt::format("input shapes {}", shapes));
  Random random;
  Tensors inputs;
  for (size_t branch = 0; branch < shapes.size(); ++branch) {
    inputs.emplace(gather.input_name(branch), random.bits(shapes[branch], gather.type));
  }
  EXPECT_THAT(model(inputs), BitEquals(expected_gather(gather, inputs)));
}

// A detector's predictions: feature maps [N, C, H, W] go channels-last and join into [N, anchors].
struct Heads {
  std::string name;
  std::vector<int64_t> channels;
  ElementType type = kFloat32;
  bool symbolic_channels = false;

  Gather gather() const {
    Gather gather{.type = type};
    for (const int64_t count : channels) {
      const std::string dim = symbolic_channels ? "?" : std::to_string(count);
      gather.branches.push_back({.dims = {"N", dim, "?", "?"}, .permutation = {0, 2, 3, 1}});
    }
    return gather;
  }

  // Each map halves the one before, rounding up.
  std::vector<Shape> pyramid(int64_t batch, int64_t height, int64_t width) const {
    std::vector<Shape> shapes;
    for (const int64_t count : channels) {
      shapes.push_back({batch, count, height, width});
      height = (height + 1) / 2;
      width = (width + 1) / 2;
    }
    return shapes;
  }
};

const Heads kHeads[] = {
    {"ssd_classes", {84, 126, 126, 126, 84, 84}},
    {"ssd_boxes", {16, 24, 24, 24, 16, 16}},
    {"narrow", {6, 4, 1, 2, 3}},
    {"symbolic_channels", {33, 5, 1, 64}, kFloat32, true},
    {"bool", {35, 3}, kBool},
    {"uint8", {35, 3}, kUint8},
    {"float16", {35, 3}, kFloat16},
    {"int32", {35, 3}, kInt32},
    {"int64", {35, 3}, kInt64},
    {"float64", {35, 3}, kFloat64},
};

using DetectionHeads = TargetCaseTest<Heads>;
FLUORITE_RUN_CASES_ON(DetectionHeads, every_target(), kHeads);

TEST_P(DetectionHeads, AreOneBitExactKernel) {
  const Heads& heads = test_case();
  const Gather gather = heads.gather();
  expect_one_kernel_and_no_intermediate(gather_model(gather), target());

  Model model(gather_model(gather), target());
  std::vector<Shape> sizes = {{0, 5, 3}, {2, 0, 3}, {1, 1, 1}, {3, 7, 13}, {1, 16, 16}, {2, 1, 67}};
  if (!is_simulated(target())) sizes.insert(sizes.end(), {{1, 101, 67}, {4, 38, 38}});
  for (const Shape& size : sizes) {
    expect_bit_exact(model, gather, heads.pyramid(size[0], size[1], size[2]));
  }

  for (const size_t emptied : {0, 1}) {
    std::vector<Shape> shapes = heads.pyramid(2, 5, 7);
    shapes[emptied][heads.symbolic_channels ? 1 : 2] = 0;
    expect_bit_exact(model, gather, shapes);
  }
}

using Gathers = TargetTest;
FLUORITE_RUN_ON(Gathers, every_target());

TEST_P(Gathers, PermuteFiveSymbolicAxes) {
  const Branch branch{
      .dims = {"A", "B", "C", "D", "E"}, .permutation = {4, 0, 3, 2, 1}, .flatten_axis = 2};
  const Gather gather{.branches = {branch, branch}, .concat_axis = 0};
  Model model(gather_model(gather), target());
  std::vector<Shape> shapes = {
      {1, 1, 1, 1, 1}, {2, 3, 0, 5, 7}, {3, 7, 11, 5, 13}, {1, 37, 1, 2, 35}};
  if (!is_simulated(target())) shapes.push_back({3, 40, 17, 12, 33});
  for (const Shape& shape : shapes) expect_bit_exact(model, gather, {shape, shape});
}

// CUDA limits the second and third axes of a grid to 65535 blocks.
TEST_P(Gathers, TakeABatchBeyondTheGridLimit) {
  const Branch branch{.dims = {"N", "?", "?"}, .permutation = {0, 2, 1}};
  const Gather gather{.branches = {branch, branch}};
  Model model(gather_model(gather), target());
  expect_bit_exact(model, gather, {{65537, 2, 2}, {65537, 1, 1}});
}

TEST_P(Gathers, StoreIntermediatesThatAreAlsoOutputs) {
  const std::string text = model_text(R"(
      shared (float[N, 5, L] x_0, float[N, 3, M] x_1)
          => (float[N, ?] y, float[N, L, 5] transposed, float[N, ?] flattened) {
        transposed = Transpose <perm = [0, 2, 1]> (x_0)
        first = Flatten (transposed)
        other = Transpose <perm = [0, 2, 1]> (x_1)
        flattened = Flatten (other)
        y = Concat <axis = 1> (first, flattened)
      })");
  EXPECT_EQ(explain(text, target()).intermediates, 0);

  Random random;
  const Tensors inputs = {{"x_0", random.bits({2, 5, 37})}, {"x_1", random.bits({2, 3, 19})}};
  const Tensors outputs = Model(text, target()).run(inputs);

  const Branch branch{.permutation = {0, 2, 1}};
  const auto alone = [&](const std::string& input) {
    return expected_gather({.branches = {branch}}, {{"x_0", inputs.at(input)}});
  };
  EXPECT_THAT(outputs.at("y"), BitEquals(expected_gather({.branches = {branch, branch}}, inputs)));
  EXPECT_THAT(outputs.at("transposed"), BitEquals(alone("x_0").reshaped({2, 37, 5})));
  EXPECT_THAT(outputs.at("flattened"), BitEquals(alone("x_1")));
}

}  // namespace
}  // namespace fluorite::test
