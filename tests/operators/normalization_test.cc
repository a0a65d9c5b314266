#include "support/fixtures.h"
#include "support/random.h"
#include "workbench.h"

namespace fluorite::test {
namespace {

using BatchNormalization = TargetTest;

TEST_P(BatchNormalization, StaysAccurateFarFromZero) {
  Workbench bench;
  std::vector operands = {bench.input("x", {"N", "C", "L"})};
  for (const char* name : {"scale", "bias", "mean", "variance"})
    operands.push_back(bench.input(name, {"C"}));
  bench.expect("BatchNormalization <epsilon = 0.125>", operands, [](const Tensors& given) {
    const Tensor& x = given.at("x");
    return CloseTo(tabulate(x.shape(), [&](const Index& at) {
      const auto channel = [&](const char* name) { return Estimate(given.at(name).value(at[1])); };
      const Estimate centered = Estimate(x.at(at)) - channel("mean");
      return centered / sqrt(channel("variance") + 0.125) * channel("scale") + channel("bias");
    }));
  });

  Random random;
  std::vector<Tensors> runs;
  for (const Shape& shape : {Shape{0, 3, 2}, {2, 0, 2}, {1, 1, 1}, {2, 5, 37}}) {
    const Shape channels = {shape[1]};
    runs.push_back({{"x", random.uniform(shape, kFloat32, 999, 1001)},
                    {"scale", random.uniform(channels)},
                    {"bias", random.uniform(channels)},
                    {"mean", random.uniform(channels, kFloat32, 999, 1001)},
                    {"variance", random.uniform(channels, kFloat32, 0, 2)}});
  }
  runs.back().at("x") = random.with_non_finite(runs.back().at("x"));
  bench.check(target(), runs);
}

FLUORITE_RUN_ON(BatchNormalization, host_and_cuda());

}  // namespace
}  // namespace fluorite::test
