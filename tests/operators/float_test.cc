// Elementwise operators and activations on floats, against libm in double precision.

#include <cmath>
#include <numbers>

#include "support/fixtures.h"
#include "support/random.h"
#include "workbench.h"

namespace fluorite::test {
namespace {

// In relative epsilons. A formula is a few operations, each correct to an epsilon or two.
constexpr double kExact = 0, kOneRounding = 1, kFormula = 6;

struct Unary {
  std::string operation;
  double (*exact)(double);
  double epsilons = kFormula;
  bool error_scales_with_input = false;  // For x * g(x), where g is accurate only beside 1.
};

double logistic(double x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}
double softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
double clamp(double x, double least, double most) {
  return x < least ? least : x > most ? most : x;
}

const std::vector<Unary> kFunctions = {
    {"Neg", [](double x) { return -x; }, kExact},
    {"Abs", std::fabs, kExact},
    {"Sign", [](double x) { return x > 0   ? 1
                                   : x < 0 ? -1
                                           : x; }, kExact},
    {"Floor", std::floor, kExact},
    {"Ceil", std::ceil, kExact},
    {"Round", std::nearbyint, kExact},
    {"Reciprocal", [](double x) { return 1 / x; }, kOneRounding},
    {"Sqrt", std::sqrt, kOneRounding},
    {"Exp", std::exp},
    {"Log", std::log},
    {"Erf", std::erf},
    {"Sin", std::sin},
    {"Cos", std::cos},
    {"Tan", std::tan},
    {"Asin", std::asin},
    {"Acos", std::acos},
    {"Atan", std::atan},
    {"Sinh", std::sinh},
    {"Cosh", std::cosh},
    {"Tanh", std::tanh},
    {"Asinh", std::asinh},
    {"Acosh", std::acosh},
    {"Atanh", std::atanh},
};

const std::vector<Unary> kActivations = {
    {"Relu", [](double x) { return x < 0 ? 0 : x; }, kExact},
    {"LeakyRelu", [](double x) { return x < 0 ? 0.01F * x : x; }, kOneRounding},
    {"ThresholdedRelu <alpha = 1.5>", [](double x) { return x > 1.5 ? x : 0; }, kExact},
    {"Shrink <bias = 2.0>", [](double x) { return x < -0.5  ? x + 2
                                                  : x > 0.5 ? x - 2
                                                            : 0; },
     kOneRounding},
    {"Elu <alpha = 2.0>", [](double x) { return x < 0 ? 2 * std::expm1(x) : x; }},
    {"Selu", [](double x) { return 1.05070102F * (x < 0 ? 1.67326319F * std::expm1(x) : x); }},
    {"Sigmoid", logistic},
    {"Swish <alpha = 2.0>", [](double x) { return x * logistic(2 * x); }},
    {"HardSigmoid <alpha = 0.25>", [](double x) { return clamp(x / 4 + 0.5, 0, 1); }},
    {"HardSwish", [](double x) { return x * clamp(x / 6 + 0.5, 0, 1); }, kFormula, true},
    {"Softplus", softplus},
    {"Softsign", [](double x) { return x / (1 + std::fabs(x)); }},
    {"Mish", [](double x) { return x * std::tanh(softplus(x)); }},
    {"Gelu", [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }, kFormula, true},
    {R"(Gelu <approximate = "tanh">)",
     [](double x) {
       return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
     },
     kFormula, true},
};

const Unary kCelu = {"Celu <alpha = 2.0>",
                     [](double x) { return x < 0 ? 2 * std::expm1(x / 2) : x; }};

struct Binary {
  std::string operation;
  double (*exact)(double, double);
  double epsilons = kOneRounding;
};

const std::vector<Binary> kBinaries = {
    {"Add", [](double a, double b) { return a + b; }},
    {"Sub", [](double a, double b) { return a - b; }},
    {"Mul", [](double a, double b) { return a * b; }},
    {"Div", [](double a, double b) { return a / b; }},
    {"Mod <fmod = 1>", std::fmod, kExact},
    {"Pow", std::pow, kFormula},
    {"Min", [](double a, double b) { return std::isunordered(a, b) ? NAN : std::fmin(a, b); },
     kExact},
    {"Max", [](double a, double b) { return std::isunordered(a, b) ? NAN : std::fmax(a, b); },
     kExact},
};

const std::vector<Binary> kComparisons = {
    {"Equal", [](double a, double b) -> double { return a == b; }},
    {"Less", [](double a, double b) -> double { return a < b; }},
    {"LessOrEqual", [](double a, double b) -> double { return a <= b; }},
    {"Greater", [](double a, double b) -> double { return a > b; }},
    {"GreaterOrEqual", [](double a, double b) -> double { return a >= b; }},
};

struct Precision {
  std::string name;
  ElementType type;
};

class Floats : public TargetCaseTest<Precision> {
 protected:
  ElementType type() const { return test_case().type; }

  Tensor specials() const {
    const std::vector<double> values = special_floats(type());
    return {type(), {std::ssize(values)}, values};
  }

  template <class Function>
  static auto map(const Tensors& inputs, Function function) {
    const Tensor& x = inputs.at("x");
    return tabulate(x.shape(), [&](const Index& at) { return function(x.at(at)); });
  }

  void expect(const Unary& unary, const std::vector<std::string>& operands = {"x"}) {
    bench_.expect(unary.operation, operands, [unary, type = type()](const Tensors& inputs) {
      const auto estimate = [&](double x) {
        const Estimate plain = rounded(unary.exact(x), type, unary.epsilons);
        const double extra = unary.error_scales_with_input ? epsilon(type) * std::fabs(x) : 0;
        return Estimate(plain.value, plain.error + extra);
      };
      return CloseTo(map(inputs, estimate), type);
    });
  }

  void expect_predicate(const std::string& operation, bool (*exact)(double)) {
    bench_.expect(operation, {"x"}, [=](const Tensors& inputs) {
      return BitEquals(Tensor(kBool, map(inputs, [&](double x) -> double { return exact(x); })));
    });
  }

  void check_on_vectors() {
    bench_.input("x", {"N"}, type());
    std::vector<Tensors> runs = {{{"x", specials()}}};
    for (const int64_t size : {0, 1, 211}) {
      runs.push_back({{"x", random_.uniform({size}, type(), -6, 6)}});
    }
    bench_.check(target(), runs);
  }

  std::string scalar(double value) { return bench_.constant(Tensor(type(), {}, {value})); }

  Workbench bench_;
  Random random_;
};

TEST_P(Floats, Functions) {
  for (const Unary& function : kFunctions) expect(function);
  expect_predicate("IsNaN", [](double x) { return std::isnan(x); });
  expect_predicate("IsInf", [](double x) { return std::isinf(x); });
  expect_predicate("IsInf <detect_negative = 0>", [](double x) { return x == INFINITY; });
  check_on_vectors();
}

TEST_P(Floats, Activations) {
  for (const Unary& activation : kActivations) expect(activation);
  if (type() == kFloat32) expect(kCelu);  // ONNX defines it for no other type.
  expect({"PRelu", [](double x) { return x < 0 ? x / 4 : x; }, kOneRounding}, {"x", scalar(0.25)});
  expect({"Clip", [](double x) { return clamp(x, -1, 2); }, kExact}, {"x", scalar(-1), scalar(2)});
  expect({"Clip", [](double x) { return x > 2 ? 2 : x; }, kExact}, {"x", R"("")", scalar(2)});
  expect({"Pow", [](double x) { return std::pow(x, 3); }}, {"x", bench_.integer(3)});
  expect({"Pow", [](double x) { return std::pow(x, -5); }}, {"x", bench_.integer(-5)});
  expect({"Pow", [](double) { return 1.0; }, kExact}, {"x", scalar(0)});
  expect({"Sum", [](double x) { return x + x + 1; }}, {"x", "x", scalar(1)});
  expect({"Mean", [](double x) { return (x + 1) / 2; }}, {"x", scalar(1)});
  check_on_vectors();
}

// A column against a row, so that every value meets every other.
TEST_P(Floats, BinaryOperators) {
  const auto pairs = [](const Tensors& inputs, const auto& function) {
    const Tensor& a = inputs.at("a");
    const Tensor& b = inputs.at("b");
    return tabulate({a.size(), b.size()},
                    [&](const Index& at) { return function(a.value(at[0]), b.value(at[1])); });
  };
  const std::vector operands = {bench_.input("a", {"M", "1"}, type()),
                                bench_.input("b", {"N"}, type())};
  for (const Binary& binary : kBinaries) {
    bench_.expect(binary.operation, operands, [&, type = type()](const Tensors& inputs) {
      const auto estimate = [&](double a, double b) {
        return rounded(binary.exact(a, b), type, binary.epsilons);
      };
      return CloseTo(pairs(inputs, estimate), type);
    });
  }
  for (const Binary& comparison : kComparisons) {
    bench_.expect(comparison.operation, operands, [&](const Tensors& inputs) {
      return BitEquals(Tensor(kBool, pairs(inputs, comparison.exact)));
    });
  }

  // True of every real number, but not of NaN or infinity.
  const std::string is_finite = bench_.node("Equal", {scalar(0), bench_.node("Sub", {"a", "a"})});
  bench_.expect("Where", {is_finite, "b", scalar(7)}, [&, type = type()](const Tensors& inputs) {
    const auto chosen = [&](double a, double b) {
      return rounded(std::isfinite(a) ? b : 7, type, kExact);
    };
    return CloseTo(pairs(inputs, chosen), type);
  });

  std::vector<Tensors> runs = {
      {{"a", specials().reshaped({specials().size(), 1})}, {"b", specials()}}};
  for (const auto& [rows, columns] : {std::pair{0, 3}, {3, 0}, {1, 1}, {7, 37}}) {
    runs.push_back({{"a", random_.uniform({rows, 1}, type(), -2, 9)},
                    {"b", random_.uniform({columns}, type(), -9, 9)}});
  }
  bench_.check(target(), runs);
}

const std::vector<Precision> kPrecisions = {
    {"float16", kFloat16}, {"float32", kFloat32}, {"float64", kFloat64}};
FLUORITE_RUN_CASES_ON(Floats, host_and_cuda(), kPrecisions);

}  // namespace
}  // namespace fluorite::test
