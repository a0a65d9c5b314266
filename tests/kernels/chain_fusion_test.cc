// Chains of movement and elementwise operators, each of which should be a single kernel.
#include <algorithm>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/model_builder.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

class ChainFusion : public TargetTest {
 protected:
  static Model fused(std::string_view graph) {
    expect_one_kernel_and_no_intermediate(model_text(graph), target());
    return Model(model_text(graph), target());
  }

  // A batch, a height and a width.
  static std::vector<std::array<int64_t, 3>> sizes() {
    std::vector<std::array<int64_t, 3>> sizes = {{0, 3, 2}, {1, 1, 1}, {2, 5, 7}, {1, 3, 67}};
    if (!is_simulated(target())) sizes.push_back({2, 127, 211});
    return sizes;
  }

  Tensor floats(const Shape& shape) {
    Tensor tensor = random_.uniform(shape, kFloat32, -4, 4);
    return tensor.size() > 8 ? random_.with_non_finite(tensor) : tensor;
  }

  Random random_;
};
FLUORITE_RUN_ON(ChainFusion, every_target());

TEST_P(ChainFusion, NormalizesAnImage) {
  Model model = fused(R"(
      normalize (uint8[N, H, W, 3] x) => (float[N, 3, H, W] y)
          <float[3] mean = {123.675, 116.28, 103.53}, float[3] deviation = {58.395, 57.12, 57.375}> {
        wide = Cast <to = 1> (x)
        centred = Sub (wide, mean)
        scaled = Div (centred, deviation)
        y = Transpose <perm = [0, 3, 1, 2]> (scaled)
      })");
  const float mean[] = {123.675f, 116.28f, 103.53f}, deviation[] = {58.395f, 57.12f, 57.375f};
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = random_.bits({n, h, w, 3}, kUint8);
    const Estimates y = tabulate({n, 3, h, w}, [&](const Index& i) {
      return (Estimate(x.at({i[0], i[2], i[3], i[1]})) - mean[i[1]]) / deviation[i[1]];
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, ShufflesPixelsThenActivates) {
  Model model = fused(R"(
      shuffle (float[N, 18, H, W] x) => (float[N, 2, ?, ?] y) <float[2, 1, 1] gain = {0.5, -1.25}> {
        large = DepthToSpace <blocksize = 3, mode = "CRD"> (x)
        scaled = Mul (large, gain)
        y = Sigmoid (scaled)
      })");
  const double gain[] = {0.5, -1.25};
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, 18, h, w});
    const Estimates y = tabulate({n, 2, 3 * h, 3 * w}, [&](const Index& i) {
      const int64_t channel = i[1] * 9 + i[2] % 3 * 3 + i[3] % 3;
      return sigmoid(Estimate(x.at({i[0], channel, i[2] / 3, i[3] / 3})) * gain[i[1]]);
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, ReshapesAConcatThenActivates) {
  Model model = fused(R"(
      scores (float[N, H, 6] a, float[N, W, 6] b) => (float[N, ?, 3] y) <int64[3] shape = {0, -1, 3}> {
        joined = Concat <axis = 1> (a, b)
        anchors = Reshape (joined, shape)
        y = Sigmoid (anchors)
      })");
  for (const auto [n, h, w] : sizes()) {
    if (n == 0) continue;  // ONNX cannot infer the -1 of an empty tensor.
    const Tensor a = floats({n, h, 6}), b = floats({n, w, 6});
    const Estimates y = tabulate({n, 2 * (h + w), 3}, [&](const Index& i) {
      const int64_t row = i[1] / 2, column = i[1] % 2 * 3 + i[2];
      return sigmoid(row < h ? a.at({i[0], row, column}) : b.at({i[0], row - h, column}));
    });
    EXPECT_THAT(model({{"a", a}, {"b", b}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, SlicesPadsAndTiles) {
  Model model = fused(R"(
      moved (float[N, H, W] x) => (float[N, ?, ?] y)
          <int64[1] start = {-1}, int64[1] end = {-100000}, int64[1] axis = {2}, int64[1] step = {-2},
           int64[6] pads = {0, 1, 2, 0, 0, 3}, float fill = {7}, int64[3] repeats = {1, 2, 3}> {
        reversed = Slice (x, start, end, axis, step)
        padded = Pad (reversed, pads, fill)
        y = Tile (padded, repeats)
      })");
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, h, w});
    const int64_t kept = (w + 1) / 2, rows = 1 + h, columns = 2 + kept + 3;
    const Estimates y = tabulate({n, 2 * rows, 3 * columns}, [&](const Index& i) -> Estimate {
      const int64_t row = i[1] % rows - 1, column = i[2] % columns - 2;
      return row < 0 || column < 0 || column >= kept ? 7 : x.at({i[0], row, w - 1 - 2 * column});
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

// The first Pad's fill goes through Sigmoid and the second's does not.
TEST_P(ChainFusion, KeepsPadsOnTheirSideOfAnActivation) {
  Model model = fused(R"(
      padded (float[N, H, W] x) => (float[N, ?, ?] y)
          <int64[6] left = {0, 0, 2, 0, 0, 0}, int64[6] below = {0, 0, 0, 0, 1, 0}> {
        wider = Pad (x, left)
        activated = Sigmoid (wider)
        y = Pad (activated, below)
      })");
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, h, w});
    const Estimates y = tabulate({n, h + 1, w + 2}, [&](const Index& i) {
      return i[1] == h ? Estimate(0) : sigmoid(i[2] < 2 ? 0 : x.at({i[0], i[1], i[2] - 2}));
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, UpsamplesByExpandingAnEdgePaddedImage) {
  Model model = fused(R"(
      nearest (float[N, H, W] x) => (float[?, ?] y)
          <int64[6] pads = {0, 1, 0, 0, 0, 2}, int64[2] axes = {2, 4}, int64[5] twice = {1, 1, 2, 1, 2}> {
        padded = Pad <mode = "edge"> (x, pads)
        spaced = Unsqueeze (padded, axes)
        repeated = Expand (spaced, twice)
        y = Flatten <axis = 3> (repeated)
      })");
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, h, w});
    const Estimates y = tabulate({n * (h + 1) * 2, (w + 2) * 2}, [&](const Index& i) -> Estimate {
      const int64_t image = i[0] / 2 / (h + 1), row = i[0] / 2 % (h + 1) - 1;
      return x.at({image, std::max<int64_t>(row, 0), std::min(i[1] / 2, w - 1)});
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, DecidesBroadcastingAtRunTime) {
  Model model = fused(R"(
      broadcast (float[?, ?] a, float[?, ?] b, float[?] c) => (float[?, ?] y) {
        scaled = Mul (a, b)
        y = Sub (scaled, c)
      })");
  constexpr int64_t kRows = 5, kColumns = 67;
  // Each bit of `ones` makes one of the five extents 1.
  for (int ones = 0; ones < 32; ++ones) {
    const auto extent = [&](int bit, int64_t full) { return ones >> bit & 1 ? 1 : full; };
    const Shape sa = {extent(0, kRows), extent(1, kColumns)};
    const Shape sb = {extent(2, kRows), extent(3, kColumns)}, sc = {extent(4, kColumns)};
    const Tensor a = floats(sa), b = floats(sb), c = floats(sc);
    const Shape shape = {std::max(sa[0], sb[0]), std::max({sa[1], sb[1], sc[0]})};
    const Estimates y = tabulate(shape, [&](const Index& i) {
      return Estimate(a.at({i[0] % sa[0], i[1] % sa[1]})) * b.at({i[0] % sb[0], i[1] % sb[1]}) -
             c.at({i[1] % sc[0]});
    });
    EXPECT_THAT(model({{"a", a}, {"b", b}, {"c", c}}), CloseTo(y)) << "ones = " << ones;
  }
  EXPECT_THAT(model({{"a", floats({1, 3})}, {"b", floats({0, 1})}, {"c", floats({3})}}),
              BitEquals(Tensor(kFloat32, {0, 3})));
}

TEST_P(ChainFusion, ClosesADiamondOfTwoLayouts) {
  Model model = fused(R"(
      symmetric (float[N, L, L] x) => (float[N, L, L] y) {
        positive = Relu (x)
        mirrored = Transpose <perm = [0, 2, 1]> (positive)
        y = Sub (positive, mirrored)
      })");
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, w, w});
    const Estimates y = tabulate(
        x.shape(), [&](const Index& i) { return relu(x.at(i)) - relu(x.at({i[0], i[2], i[1]})); });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(ChainFusion, GatesOneHalfOfASplitByTheOther) {
  Model model = fused(R"(
      gated (float[N, 6, H, W] x) => (float[N, 3, H, W] y) {
        value, gate = Split <axis = 1, num_outputs = 2> (x)
        opening = Sigmoid (gate)
        y = Mul (value, opening)
      })");
  for (const auto [n, h, w] : sizes()) {
    const Tensor x = floats({n, 6, h, w});
    const Estimates y = tabulate({n, 3, h, w}, [&](const Index& i) {
      return x.at(i) * sigmoid(x.at({i[0], i[1] + 3, i[2], i[3]}));
    });
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

// Inlined as a tree rather than a DAG, this would be 2^40 operations. Fusion may cut it anywhere.
TEST_P(ChainFusion, CompilesALadderOfDiamonds) {
  constexpr int kRungs = 40;
  ModelBuilder builder;
  std::string value = builder.input("x", {"N"}, kUint32);
  const std::string x = value;
  for (int rung = 0; rung < kRungs; ++rung) {
    value = builder.node("Add", {builder.node("Mul", {value, value}), x});
  }
  builder.output(value, 1, kUint32);

  const Tensor input = random_.bits({67}, kUint32);
  const Tensor expected(kUint32, tabulate(input.shape(), [&](const Index& i) -> double {
                          const auto start = static_cast<uint32_t>(input.at(i));
                          uint32_t result = start;
                          for (int rung = 0; rung < kRungs; ++rung)
                            result = result * result + start;
                          return result;
                        }));
  EXPECT_THAT(Model(builder.text(), target())({{"x", input}}), BitEquals(expected));
}

}  // namespace
}  // namespace fluorite::test
