#include <algorithm>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/model_builder.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

// The element of `operand` at (row, column) of the matrix that broadcasts to `stack`.
double element(const Tensor& operand, const Index& stack, int64_t row, int64_t column) {
  const Shape& shape = operand.shape();
  Index at(stack.end() - (std::ssize(shape) - 2), stack.end());
  for (size_t axis = 0; axis < at.size(); ++axis) at[axis] %= shape[axis];
  at.insert(at.end(), {row, column});
  return operand.at(at);
}

// Of operands with at least two axes.
Estimates expected_product(const Tensor& a, const Tensor& b) {
  Shape shape(std::max(a.shape().size(), b.shape().size()), 1);
  for (const Shape& operand : {a.shape(), b.shape()}) {
    for (size_t back = 3; back <= operand.size(); ++back) {
      const int64_t extent = operand[operand.size() - back];
      if (extent != 1) shape[shape.size() - back] = extent;
    }
  }
  shape[shape.size() - 2] = a.shape()[a.shape().size() - 2];
  shape.back() = b.shape().back();
  return tabulate(shape, [&](const Index& at) {
    const Index stack(at.begin(), at.end() - 2);
    DotProduct sum;
    for (int64_t k = 0; k < a.shape().back(); ++k) {
      sum.add(element(a, stack, at[at.size() - 2], k), element(b, stack, k, at.back()));
    }
    return sum.total(a.type());
  });
}

class MatMuls : public TargetTest {
 protected:
  // Stack, rows, depth, columns.
  static std::vector<std::array<int64_t, 4>> sizes() {
    std::vector<std::array<int64_t, 4>> all = {{0, 2, 3, 4},  {2, 0, 3, 4}, {2, 3, 0, 4},
                                               {1, 2, 3, 0},  {1, 1, 1, 1}, {3, 13, 7, 37},
                                               {1, 5, 211, 3}};
    if (!is_simulated(target())) all.insert(all.end(), {{2, 199, 67, 41}, {1, 3, 5, 4099}});
    return all;
  }

  Random random_;
};
FLUORITE_RUN_ON(MatMuls, every_target());

TEST_P(MatMuls, TakeAnyExtentsAndBroadcastTheirStacks) {
  Model model(
      model_text(
          "g (float[A, 1, M, K] a, float[B, 2, K, N] b) => (float[] y) { y = MatMul (a, b) }"),
      target());
  for (const auto& [stack, rows, depth, columns] : sizes()) {
    for (const auto& [left, right] : {std::pair{stack, stack}, {1, stack}, {stack, 1}}) {
      const Tensor a = random_.uniform({left, 1, rows, depth});
      const Tensor b = random_.with_non_finite(random_.uniform({right, 2, depth, columns}));
      EXPECT_THAT(model({{"a", a}, {"b", b}}), CloseTo(expected_product(a, b)));
    }
  }
}

TEST_P(MatMuls, TakeInTheBiasAndActivationOfALinearLayer) {
  const Tensor weight = random_.uniform({203, 45}), bias = random_.uniform({45});
  ModelBuilder builder;
  const std::string product =
      builder.node("MatMul", {builder.input("x", {"N", "L", "203"}), builder.constant(weight)});
  builder.output(builder.node("Relu", {builder.node("Add", {product, builder.constant(bias)})}), 3);
  expect_one_kernel_and_no_intermediate(builder.text(), target());

  Model model(builder.text(), target());
  for (const Shape& shape : {Shape{0, 2, 203}, {1, 1, 203}, {3, 7, 203}}) {
    const Tensor x = random_.with_non_finite(random_.uniform(shape));
    Estimates y = expected_product(x, weight);
    for (int64_t k = 0; k < std::ssize(y.elements); ++k)
      y.elements[k] = relu(y.elements[k] + bias.value(k % 45));
    EXPECT_THAT(model({{"x", x}}), CloseTo(y));
  }
}

TEST_P(MatMuls, ShareAConstantLeftFactor) {
  const Tensor a = random_.uniform({14, 9}, kFloat64);
  ModelBuilder builder;
  builder.output(
      builder.node("MatMul", {builder.constant(a), builder.input("b", {"S", "9", "N"}, kFloat64)}),
      3, kFloat64);
  Model model(builder.text(), target());
  for (const auto& [stack, rows, depth, columns] : sizes()) {
    const Tensor b = random_.uniform({stack, 9, columns}, kFloat64);
    EXPECT_THAT(model({{"b", b}}), CloseTo(expected_product(a, b), kFloat64));
  }
}

TEST_P(MatMuls, TreatAVectorAsARowOrAColumn) {
  Model model(
      model_text(R"(g (float[S, K, K] m, float[K] v) => (float[] mv, float[] vm, float[] vv) {
      mv = MatMul (m, v)
      vm = MatMul (v, m)
      vv = MatMul (v, v)
    })"),
      target());
  for (const auto& [stack, rows, depth, columns] : sizes()) {
    const Tensor m = random_.uniform({stack, depth, depth}), v = random_.uniform({depth});
    const Tensor row = v.reshaped({1, depth}), column = v.reshaped({depth, 1});
    const Tensors y = model.run({{"m", m}, {"v", v}});
    EXPECT_THAT(y.at("mv"), CloseTo({{stack, depth}, expected_product(m, column).elements}));
    EXPECT_THAT(y.at("vm"), CloseTo({{stack, depth}, expected_product(row, m).elements}));
    EXPECT_THAT(y.at("vv"), CloseTo({{}, expected_product(row, column).elements}));
  }
}

TEST_P(MatMuls, WrapIntegers) {
  Model model(model_text("g (int32[M, K] a, int32[K, N] b) => (int32[] y) { y = MatMul (a, b) }"),
              target());
  const Tensor a(kInt32, {2, 2}, {1, 2, 65536, -3}), b(kInt32, {2, 3}, {4, 5, 65536, 6, -7, 1});
  EXPECT_THAT(model({{"a", a}, {"b", b}}),
              BitEquals(Tensor(kInt32, {2, 3}, {16, -9, 65538, 262126, 327701, -3})));
}

}  // namespace
}  // namespace fluorite::test
