// The errors that docs/numerics.md states, against libm in double precision. FLUORITE_SAMPLES sets
// how many arguments each function is tried at.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "support/fixtures.h"
#include "support/model.h"
#include "support/model_builder.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

struct Function {
  std::string operation;
  double (*exact)(double);
  double ulps;
};

// Elu and Softplus stand for expm1 and log1p, which ONNX lacks.
const std::vector<Function> kFunctions = {
    {"Sqrt", std::sqrt, 0.5},
    {"Exp", std::exp, 1.1},
    {"Elu", [](double x) { return x < 0 ? std::expm1(x) : x; }, 1.1},
    {"Log", std::log, 1.1},
    {"Softplus", [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }, 2.5},
    {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, 2.5},
    {"Erf", std::erf, 2.5},
    {"Sin", std::sin, 2},
    {"Cos", std::cos, 2},
    {"Tan", std::tan, 4},
    {"Asin", std::asin, 2.5},
    {"Acos", std::acos, 2},
    {"Atan", std::atan, 2},
    {"Sinh", std::sinh, 2.5},
    {"Cosh", std::cosh, 2},
    {"Tanh", std::tanh, 3},
    {"Asinh", std::asinh, 2.5},
    {"Acosh", std::acosh, 2.5},
    {"Atanh", std::atanh, 2.5},
};

constexpr int64_t kBatch = 1 << 13;

int64_t batch_count(Target target) {
  const char* samples = std::getenv("FLUORITE_SAMPLES");
  return samples ? std::atoll(samples) / kBatch : is_simulated(target) ? 2 : 16;
}

// In units of the last place of `exact`, as a float32.
double error_in_ulps(double computed, double exact) {
  const auto nearest = static_cast<float>(exact);
  if (!std::isfinite(nearest) || !std::isfinite(computed)) {
    return computed == nearest || (std::isnan(computed) && std::isnan(exact)) ? 0 : INFINITY;
  }
  return std::ldexp(std::abs(computed - exact), 23 - std::max(std::ilogb(exact), -126));
}

class WorstError {
 public:
  void add(double computed, double exact, double x, double y = 0) {
    const double ulps = error_in_ulps(computed, exact);
    if (ulps > ulps_) std::tie(ulps_, x_, y_) = std::tuple(ulps, x, y);
  }

  void expect_within(double bound, const std::string& name) const {
    fmt::println("{:<8} {:.2f} ulp", name, ulps_);
    EXPECT_LE(ulps_, bound) << fmt::format("{} at {:a}, {:a}", name, x_, y_);
  }

 private:
  double ulps_ = 0, x_ = 0, y_ = 0;
};

// Half are of any size, and half lie where the functions bend. The first come closest, of all
// float32 numbers, to a multiple of π/2.
Tensor arguments(Random& random) {
  Tensor x = random.uniform({kBatch});
  for (int64_t i = 0; i < kBatch; i += 2) {
    x.set(i, std::bit_cast<float>(static_cast<uint32_t>(random.between(0, UINT32_MAX))));
    x.set(i + 1, std::ldexp(x.value(i + 1), static_cast<int>(random.between(0, 7))));
  }
  x.set(0, 0x1.f37c8ap+95);
  x.set(1, 0x1.47d0fep+34);
  x.set(2, std::numbers::pi);
  return x;
}

using Accuracy = TargetTest;

TEST_P(Accuracy, Functions) {
  ModelBuilder builder;
  builder.input("x", {"N"});
  std::vector<std::string> outputs;
  for (const Function& function : kFunctions) {
    outputs.push_back(builder.output(builder.node(function.operation, {"x"}), 1));
  }
  Model model(builder.text(), target());

  Random random;
  std::vector<WorstError> worst(kFunctions.size());
  for (int64_t batch = 0; batch < batch_count(target()); ++batch) {
    const Tensor x = arguments(random);
    const Tensors results = model.run({{"x", x}});
    for (size_t k = 0; k < kFunctions.size(); ++k) {
      const Tensor& y = results.at(outputs[k]);
      for (int64_t i = 0; i < kBatch; ++i) {
        worst[k].add(y.value(i), kFunctions[k].exact(x.value(i)), x.value(i));
      }
    }
  }
  for (size_t k = 0; k < kFunctions.size(); ++k) {
    worst[k].expect_within(kFunctions[k].ulps, kFunctions[k].operation);
  }
}

TEST_P(Accuracy, Pow) {
  Model model(model_text("g (float[N] x, float[N] y) => (float[N] z) { z = Pow (x, y) }"),
              target());
  Random random;
  WorstError worst;
  for (int64_t batch = 0; batch < batch_count(target()); ++batch) {
    // The exponents spread the results over float32's range. Whole ones suit a negative base.
    const Tensor x = arguments(random);
    Tensor y = random.uniform({kBatch}, kFloat32, -155, 135);
    for (int64_t i = 0; i < kBatch; ++i) {
      const double exponent = y.value(i) / std::log2(std::abs(x.value(i)));
      y.set(i, random.one_in(3) ? std::round(exponent) : exponent);
    }
    const Tensor z = model({{"x", x}, {"y", y}});
    for (int64_t i = 0; i < kBatch; ++i) {
      worst.add(z.value(i), std::pow(x.value(i), y.value(i)), x.value(i), y.value(i));
    }
  }
  worst.expect_within(0.52, "Pow");
}

FLUORITE_RUN_ON(Accuracy, every_target());

}  // namespace
}  // namespace fluorite::test
