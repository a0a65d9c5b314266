// Operators that move or make elements, against the index arithmetic of their specifications.

#include <algorithm>
#include <array>
#include <limits>

#include "support/fixtures.h"
#include "support/model.h"
#include "support/random.h"
#include "workbench.h"

namespace fluorite::test {
namespace {

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr double kFiller = 9;

using Positions = std::vector<int64_t>;

template <class Element>
auto holds(const Shape& shape, Element element, ElementType type = kFloat32) {
  return BitEquals(
      Tensor(type, tabulate(shape, [&](const Index& at) -> double { return element(at); })));
}

// The given columns of a matrix, with the filler where a position is outside it.
auto columns(const Tensor& x, const Positions& picked) {
  return holds({x.shape()[0], std::ssize(picked)}, [&](const Index& at) {
    const int64_t column = picked[at[1]];
    return column >= 0 && column < x.shape()[1] ? x.at({at[0], column}) : kFiller;
  });
}

Positions sliced(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (extent == 0) return {};
  const auto place = [&](int64_t written, int64_t least, int64_t most) {
    return std::clamp(written < 0 ? written + extent : written, least, most);
  };
  Positions picked;
  if (step > 0) {
    for (int64_t i = place(start, 0, extent); i < place(end, 0, extent); i += step)
      picked.push_back(i);
  } else {
    for (int64_t i = place(start, 0, extent - 1); i > place(end, -1, extent - 1); i += step)
      picked.push_back(i);
  }
  return picked;
}

Positions padded(const std::string& mode, int64_t extent, int64_t before, int64_t after) {
  const int64_t first = std::max<int64_t>(-before, 0);
  const int64_t last = extent - 1 + std::min<int64_t>(after, 0);
  Positions picked;
  for (int64_t wanted = -before; wanted < extent + after; ++wanted) {
    int64_t i = wanted;
    while (mode != "constant" && (i < first || i > last)) {
      const int64_t edge = i < first ? first : last;
      if (mode == "wrap") {
        i += (i < first ? 1 : -1) * (last - first + 1);
      } else {
        i = mode == "edge" || first == last ? edge : 2 * edge - i;
      }
    }
    picked.push_back(i);
  }
  return picked;
}

class Movement : public TargetTest {
 protected:
  // `oracle` is given the input x.
  template <class Oracle>
  void expect(const std::string& operation, const std::vector<std::string>& inputs, Oracle oracle) {
    bench_.expect(operation, inputs, [=](const Tensors& given) { return oracle(given.at("x")); });
  }

  void check(const Dims& dims, const std::vector<Shape>& shapes) {
    bench_.input("x", dims);
    std::vector<Tensors> runs;
    for (const Shape& shape : shapes) runs.push_back({{"x", random_.uniform(shape)}});
    bench_.check(target(), runs);
  }

  std::string list(const std::vector<int64_t>& values) { return bench_.integers(values); }
  std::string filler() { return bench_.constant(Tensor(kFloat32, {}, {kFiller})); }

  Workbench bench_;
  Random random_;
};

TEST_P(Movement, Slice) {
  for (const auto& [start, end, step] : std::vector<std::array<int64_t, 3>>{
           {1, -1, 1}, {-4, kMost, 2}, {kLeast, 5, 3}, {kMost, kLeast, -1}, {-2, 1, -3}}) {
    expect("Slice", {"x", list({start}), list({end}), list({-1}), list({step})},
           [=](const Tensor& x) { return columns(x, sliced(x.shape()[1], start, end, step)); });
  }
  check({"H", "W"}, {{0, 3}, {3, 0}, {1, 1}, {2, 2}, {5, 37}});
}

TEST_P(Movement, Pad) {
  for (const std::string mode : {"constant", "edge", "reflect", "wrap"}) {
    for (const auto& [before, after] : {std::pair{2, 7}, {-1, 3}}) {
      expect(
          "Pad <mode = \"" + mode + "\">", {"x", list({before, after}), filler(), list({1})},
          [=](const Tensor& x) { return columns(x, padded(mode, x.shape()[1], before, after)); });
    }
  }
  check({"H", "W"}, {{0, 3}, {1, 2}, {2, 3}, {5, 37}});
}

TEST_P(Movement, ConstantPadOfNothing) {
  expect("Pad", {"x", list({1, 0, 0, 2})}, [](const Tensor& x) {
    return holds({x.shape()[0] + 1, x.shape()[1] + 2}, [&](const Index& at) {
      return at[0] > 0 && at[1] < x.shape()[1] ? x.at({at[0] - 1, at[1]}) : 0;
    });
  });
  check({"H", "W"}, {{0, 0}, {0, 3}, {3, 0}, {3, 17}});
}

TEST_P(Movement, Gather) {
  for (const Positions& indices : {Positions{0, 2}, {-1, -2, -3}, {2, -1, 0, 0, 1}}) {
    expect("Gather <axis = 1>", {"x", list(indices)}, [=](const Tensor& x) {
      Positions picked = indices;
      for (int64_t& index : picked) index += index < 0 ? x.shape()[1] : 0;
      return columns(x, picked);
    });
  }
  const Tensor grid(kInt32, {2, 2}, {1, 0, 0, 1});
  expect("Gather", {"x", bench_.constant(grid)}, [=](const Tensor& x) {
    return holds({2, 2, x.shape()[1]},
                 [&](const Index& at) { return x.at({at[0] == at[1], at[2]}); });
  });
  check({"H", "W"}, {{2, 3}, {5, 37}});
}

TEST_P(Movement, Repeats) {
  expect("Tile", {"x", list({2, 3})}, [](const Tensor& x) {
    const Shape& n = x.shape();
    return holds({2 * n[0], 3 * n[1]},
                 [&](const Index& at) { return x.at({at[0] % n[0], at[1] % n[1]}); });
  });
  expect("Expand", {"x", list({2, 1, 37})}, [](const Tensor& x) {
    const Shape& n = x.shape();
    return holds({2, n[0], 37}, [&](const Index& at) { return x.at({at[1], at[2] % n[1]}); });
  });
  expect("Concat <axis = 0>", {"x", "x"}, [](const Tensor& x) {
    const Shape& n = x.shape();
    return holds({2 * n[0], n[1]}, [&](const Index& at) { return x.at({at[0] % n[0], at[1]}); });
  });
  check({"H", "W"}, {{0, 37}, {1, 1}, {3, 1}, {5, 37}});
}

TEST_P(Movement, Views) {
  const std::string column = bench_.node("Unsqueeze", {"x", list({-1, 0})});
  expect("Flatten <axis = 2>", {column}, [](const Tensor& x) { return BitEquals(x); });
  expect("Squeeze", {column, list({0, 3})}, [](const Tensor& x) { return BitEquals(x); });
  expect("Dropout", {"x"}, [](const Tensor& x) { return BitEquals(x); });
  expect("Reshape", {"x", list({1, -1})},
         [](const Tensor& x) { return BitEquals(x.reshaped({1, x.size()})); });
  check({"H", "W"}, {{0, 3}, {1, 1}, {5, 37}});
}

TEST_P(Movement, Blocks) {
  for (const bool depth_first : {true, false}) {
    const std::string mode = depth_first ? "DCR" : "CRD";
    expect("DepthToSpace <blocksize = 2, mode = \"" + mode + "\">", {"x"}, [=](const Tensor& x) {
      const Shape& n = x.shape();
      return holds({n[0], n[1] / 4, 2 * n[2], 2 * n[3]}, [&](const Index& at) {
        const int64_t phase = at[2] % 2 * 2 + at[3] % 2;
        const int64_t channel = depth_first ? phase * (n[1] / 4) + at[1] : at[1] * 4 + phase;
        return x.at({at[0], channel, at[2] / 2, at[3] / 2});
      });
    });
  }
  expect("SpaceToDepth <blocksize = 3>", {"x"}, [](const Tensor& x) {
    const Shape& n = x.shape();
    return holds({n[0], n[1] * 9, n[2] / 3, n[3] / 3}, [&](const Index& at) {
      const int64_t phase = at[1] / n[1];
      return x.at({at[0], at[1] % n[1], at[2] * 3 + phase / 3, at[3] * 3 + phase % 3});
    });
  });
  expect("Transpose", {"x"}, [](const Tensor& x) {
    return holds({x.shape().rbegin(), x.shape().rend()},
                 [&](const Index& at) { return x.at({at.rbegin(), at.rend()}); });
  });
  check({"N", "C", "H", "W"}, {{0, 4, 3, 3}, {1, 4, 3, 3}, {2, 12, 6, 21}});
}

TEST_P(Movement, ShapesAsData) {
  expect("Shape", {"x"}, [](const Tensor& x) {
    return holds({2}, [&](const Index& at) { return x.shape()[at[0]]; }, kInt64);
  });
  const std::string size = bench_.node("Size", {"x"});
  expect("Cast <to = 1>", {size},
         [](const Tensor& x) { return holds({}, [&](const Index&) { return x.size(); }); });
  expect("Range", {size, bench_.integer(0), bench_.integer(-2)}, [](const Tensor& x) {
    return holds(
        {(x.size() + 1) / 2}, [&](const Index& at) { return x.size() - 2 * at[0]; }, kInt64);
  });
  expect("ConstantOfShape <value = int8[1] {-3}>", {bench_.node("Shape", {"x"})},
         [](const Tensor& x) { return holds(x.shape(), [](const Index&) { return -3; }, kInt8); });
  check({"H", "W"}, {{0, 3}, {1, 1}, {5, 37}});
}

TEST_P(Movement, ArgumentsGivenAtRunTime) {
  bench_.input("x", {"H", "W"});
  for (const char* name : {"start", "end", "step"}) bench_.input(name, {"1"}, kInt64);
  const auto argument = [](const Tensors& given, const char* name) {
    return static_cast<int64_t>(given.at(name).value(0));
  };
  bench_.expect("Slice", {"x", "start", "end", list({1}), "step"}, [&](const Tensors& given) {
    const Tensor& x = given.at("x");
    return columns(x, sliced(x.shape()[1], argument(given, "start"), argument(given, "end"),
                             argument(given, "step")));
  });
  const std::string pads = bench_.node("Concat <axis = 0>", {"start", "end"});
  bench_.expect("Pad", {"x", pads, filler(), list({1})}, [&](const Tensors& given) {
    const Tensor& x = given.at("x");
    return columns(
        x, padded("constant", x.shape()[1], argument(given, "start"), argument(given, "end")));
  });

  std::vector<Tensors> runs;
  for (const auto& [start, end, step] : std::vector<std::array<double, 3>>{
           {0, 0, 1}, {2, 99, 3}, {-3, -9, -1}, {50, -50, -4}, {-5, 2, 1}}) {
    runs.push_back({{"x", random_.uniform({3, 37})},
                    {"start", Tensor(kInt64, {1}, {start})},
                    {"end", Tensor(kInt64, {1}, {end})},
                    {"step", Tensor(kInt64, {1}, {step})}});
  }
  bench_.check(target(), runs);
}

TEST_P(Movement, SplitGivesEachOutputItsPart) {
  Model model(model_text(R"(split (float[H, W] x) => (float[] a, float[] b, float[] c) {
                a, b, c = Split <axis = 1, num_outputs = 3> (x)
              })"),
              target());
  for (const int64_t width : {0, 2, 3, 37}) {
    const Tensor x = random_.uniform({2, width});
    const int64_t part = (width + 2) / 3;
    int64_t start = 0;
    for (const auto& [name, output] : model.run({{"x", x}})) {
      EXPECT_THAT(output, columns(x, sliced(width, start, start + part, 1))) << name;
      start += part;
    }
  }
  EXPECT_THAT(model.refusal({{"x", random_.uniform({2, 1})}}), testing::HasSubstr("3 equal parts"));
}

FLUORITE_RUN_ON(Movement, host_and_cuda());

}  // namespace
}  // namespace fluorite::test
