#include <cmath>
#include <numbers>

#include "graph/ops/shape_rules.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/gradient/backward.h"

namespace fluorite::gradient {
namespace {

// y = f(x), and g is the gradient at y.
struct Unary {
  const OpView& op;
  Expr x, y, g;
};

template <auto kPull>
Expr unary(Backward& b, size_t /*input*/) {
  return kPull(Unary{b.op(), b.input(0), b.output(), b.gradient()});
}

// For a rule whose result is in the output's shape.
template <Expr (*kPull)(Backward&, size_t)>
Expr broadcasting(Backward& b, size_t input) {
  return b.sum_to_input(kPull(b, input), input);
}

Expr sqrt(const Expr& x) { return call("Sqrt", {x}); }
Expr sigmoid(const Expr& x) { return call("Sigmoid", {x}); }
Expr bell(const Expr& x, double width) { return call("Exp", {-width * (x * x)}); }

Expr add(Backward& b, size_t /*input*/) { return b.gradient(); }
Expr sub(Backward& b, size_t input) { return input == 0 ? b.gradient() : -b.gradient(); }
Expr mul(Backward& b, size_t input) { return b.gradient() * b.input(1 - input); }

Expr div(Backward& b, size_t input) {
  const Expr quotient = b.gradient() / b.input(1);
  return input == 0 ? quotient : -(quotient * b.output());
}

Expr mean(Backward& b, size_t /*input*/) {
  return (1.0 / static_cast<double>(b.op().input_count())) * b.gradient();
}

// Where the formulas would give 0 * infinity, the power does not vary at all.
Expr pow(Backward& b, size_t input) {
  const Expr x = b.input(0), g = b.gradient();
  if (input == 1) {
    const Expr slope = except_where(call("Equal", {x, x.like(0)}), b.output() * call("Log", {x}));
    return b.input(1).with(emit::cast(b.patch(), (g * slope).id, b.input(1).type));
  }
  const Expr n = x.with(emit::cast(b.patch(), b.input(1).id, x.type));
  return g * except_where(call("Equal", {n, n.like(0)}), n * call("Pow", {x, -1 + n}));
}

// Ties go to the first operand.
Expr extremum(Backward& b, size_t input) {
  const auto wins = [&](size_t k) { return call("Equal", {b.input(k), b.output()}); };
  Expr g = only_where(wins(input), b.gradient());
  for (size_t earlier = 0; earlier < input; ++earlier) g = except_where(wins(earlier), g);
  return g;
}

Expr choose(Backward& b, size_t input) {
  return input == 1 ? only_where(b.input(0), b.gradient()) : except_where(b.input(0), b.gradient());
}

Expr prelu(Backward& b, size_t input) {
  const Expr x = b.input(0), g = b.gradient();
  return input == 0 ? where(x < 0, b.input(1) * g, g) : only_where(x < 0, x * g);
}

Expr clip(Backward& b, size_t input) {
  const Expr x = b.input(0), y = b.output(), g = b.gradient();
  const Expr is_unchanged = call("Equal", {x, y});
  if (input == 0) return only_where(is_unchanged, g);
  Expr share = except_where(is_unchanged, only_where(call("Equal", {b.input(input), y}), g));
  if (input == 2 && b.op().has_input(1))
    share = except_where(call("Equal", {b.input(1), y}), share);
  return b.reshape(b.sum_to(share, b.op().input_shape(0), {}), b.op().input_shape(input));
}

Expr convert(Backward& b, size_t input) {
  const Expr x = b.input(input);
  if (input == 1) return x.with(filled_like(b.graph(), b.patch(), x.id, 0));
  return x.with(emit::cast(b.patch(), b.gradient().id, x.type));
}

Expr batch_norm(Backward& b, size_t input) {
  enum : uint8_t { kData, kScale, kBias, kMean, kVariance };
  if (b.op().flag("training_mode")) b.refuse("its derivative in training mode");
  const Shape data = b.op().input_shape(kData), own = b.op().input_shape(kScale);
  const Shape aligned = data.size() < 2 ? own : join({own, Shape(data.size() - 1 - own.size(), 1)});
  const Expr g = b.gradient();
  const auto statistic = [&](size_t k) {
    return b.reshape(g.with(emit::cast(b.patch(), b.input(k).id, g.type)), aligned);
  };
  const Expr variance = b.op().real("epsilon", 1e-5F) + statistic(kVariance);
  const Expr of_data = g * (statistic(kScale) / sqrt(variance));
  if (input == kData) return of_data;
  const Expr centered = b.input(kData) - statistic(kMean);
  const Expr terms = input == kBias    ? g
                     : input == kScale ? g * centered / sqrt(variance)
                     : input == kMean  ? -of_data
                                       : -0.5 * (of_data * centered / variance);
  const Expr sum = b.reshape(b.sum_to(terms, data, aligned), own);
  return b.input(input).with(emit::cast(b.patch(), sum.id, b.input(input).type));
}

// Below zero, each of these is alpha * expm1(x / width), times gamma.
Expr exponential_unit(const Unary& u, double alpha, double width, double gamma) {
  const Expr slope = (alpha / width) * call("Exp", {(1 / width) * u.x});
  return gamma * where(u.x < 0, slope * u.g, u.g);
}

Expr hard_sigmoid(const Unary& u) {
  return only_where(call("And", {0 < u.y, u.y < 1}), u.op.real("alpha", 0.2F) * u.g);
}

Expr hard_swish(const Unary& u) {
  return where(u.x < 3, only_where(-3 < u.x, u.g * (0.5 + (1.0 / 3) * u.x)), u.g);
}

// Of x * sigmoid(inner), where `growth` is x times the slope of `inner`.
Expr gated(const Unary& u, const Expr& inner, const Expr& growth) {
  return u.g * (sigmoid(inner) * (1 + growth * sigmoid(-inner)));
}

Expr swish(const Unary& u) {
  const Expr inner = u.op.real("alpha", 1) * u.x;
  return gated(u, inner, inner);
}

Expr gelu(const Unary& u) {
  using std::numbers::pi, std::numbers::sqrt2;
  const Expr& x = u.x;
  if (u.op.choice("approximate", {"none", "tanh"}) == "none") {
    const Expr below = 0.5 * (1 + call("Erf", {(1 / sqrt2) * x}));
    return u.g * (below + (1 / std::sqrt(2 * pi)) * (x * bell(x, 0.5)));
  }
  const Expr linear = (2 * std::sqrt(2 / pi)) * x, cubic = 0.044715 * (linear * x * x);
  return gated(u, linear + cubic, linear + 3 * cubic);
}

Expr mish(const Unary& u) {
  const Expr gate = call("Tanh", {call("Softplus", {u.x})});
  return u.g * (gate + u.x * sigmoid(u.x) * (1 - gate * gate));
}

Expr softsign(const Unary& u) {
  const Expr divisor = 1 + call("Abs", {u.x});
  return u.g / (divisor * divisor);
}

using U = const Unary&;

constexpr Derivative kDerivatives[] = {
    {"Add", broadcasting<add>},
    {"Sum", broadcasting<add>},
    {"Sub", broadcasting<sub>},
    {"Mul", broadcasting<mul>},
    {"Div", broadcasting<div>},
    {"Mean", broadcasting<mean>},
    {"Pow", broadcasting<pow>},
    {"Min", broadcasting<extremum>},
    {"Max", broadcasting<extremum>},
    {"Where", broadcasting<choose>},
    {"PRelu", broadcasting<prelu>},
    {"Clip", clip},
    {"Cast", convert},
    {"CastLike", convert},
    {"BatchNormalization", batch_norm},

    {"Ceil"},
    {"Floor"},
    {"Round"},
    {"Sign"},

    // clang-format off
    {"Neg", unary<[](U u) { return -u.g; }>},
    {"Abs", unary<[](U u) { return u.g * call("Sign", {u.x}); }>},
    {"Reciprocal", unary<[](U u) { return -(u.g * u.y * u.y); }>},
    {"Sqrt", unary<[](U u) { return 0.5 * (u.g / u.y); }>},
    {"Exp", unary<[](U u) { return u.g * u.y; }>},
    {"Log", unary<[](U u) { return u.g / u.x; }>},
    {"Erf", unary<[](U u) { return u.g * (2 * std::numbers::inv_sqrtpi * bell(u.x, 1)); }>},
    {"Sin", unary<[](U u) { return u.g * call("Cos", {u.x}); }>},
    {"Cos", unary<[](U u) { return -(u.g * call("Sin", {u.x})); }>},
    {"Tan", unary<[](U u) { return u.g * (1 + u.y * u.y); }>},
    {"Asin", unary<[](U u) { return u.g / sqrt((1 - u.x) * (1 + u.x)); }>},
    {"Acos", unary<[](U u) { return -(u.g / sqrt((1 - u.x) * (1 + u.x))); }>},
    {"Atan", unary<[](U u) { return u.g / (1 + u.x * u.x); }>},
    {"Sinh", unary<[](U u) { return u.g * call("Cosh", {u.x}); }>},
    {"Cosh", unary<[](U u) { return u.g * call("Sinh", {u.x}); }>},
    {"Tanh", unary<[](U u) { return u.g * (1 - u.y * u.y); }>},
    {"Asinh", unary<[](U u) { return u.g / call("Cosh", {u.y}); }>},
    {"Acosh", unary<[](U u) { return u.g / call("Sinh", {u.y}); }>},
    {"Atanh", unary<[](U u) { return u.g / ((1 - u.x) * (1 + u.x)); }>},

    {"Relu", unary<[](U u) { return only_where(0 < u.x, u.g); }>},
    {"LeakyRelu", unary<[](U u) { return where(u.x < 0, u.op.real("alpha", 0.01F) * u.g, u.g); }>},
    {"ThresholdedRelu", unary<[](U u) { return only_where(u.op.real("alpha", 1) < u.x, u.g); }>},
    {"Shrink", unary<[](U u) {
       return only_where(u.op.real("lambd", 0.5F) < call("Abs", {u.x}), u.g); }>},
    {"Elu", unary<[](U u) { return exponential_unit(u, u.op.real("alpha", 1), 1, 1); }>},
    {"Celu", unary<[](U u) {
       return exponential_unit(u, u.op.real("alpha", 1), u.op.real("alpha", 1), 1); }>},
    {"Selu", unary<[](U u) {
       return exponential_unit(u, u.op.real("alpha", 1.67326319F), 1,
                               u.op.real("gamma", 1.05070102F)); }>},
    {"Sigmoid", unary<[](U u) { return u.g * (u.y * sigmoid(-u.x)); }>},
    {"Softplus", unary<[](U u) { return u.g * sigmoid(u.x); }>},
    // clang-format on
    {"Softsign", unary<softsign>},
    {"HardSigmoid", unary<hard_sigmoid>},
    {"HardSwish", unary<hard_swish>},
    {"Swish", unary<swish>},
    {"Gelu", unary<gelu>},
    {"Mish", unary<mish>},
};

}  // namespace

std::span<const Derivative> elementwise_derivatives() { return kDerivatives; }

}  // namespace fluorite::gradient
