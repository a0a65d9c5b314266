#include "network.h"

#include "gather.h"
#include "support/matchers.h"

namespace fluorite::test {

using Value = Network::Value;

Value Network::input(const std::string& name, const Dims& dims) {
  return {builder_.input(name, dims), dims.size(),
          [name](const Tensors& inputs) { return exactly(inputs.at(name)); }};
}

Value Network::convolve(const Convolution& layer, const Value& x) {
  const Weights weights = random_weights(layer, random_);
  return {add_layer(builder_, layer, weights, x.name), x.rank, [=](const Tensors& inputs) {
            return expected_convolution(layer, weights, x.expected(inputs));
          }};
}

Value Network::activation(std::string_view operation, std::function<Estimate(Estimate)> function,
                          const Value& x) {
  return per_element(operation, x, {}, [=](Estimate value, int64_t) { return function(value); });
}

Value Network::relu6(const Value& x) {
  return per_element("Clip", x, {Tensor(kFloat32, {}, {0}), Tensor(kFloat32, {}, {6})},
                     [](Estimate value, int64_t) { return clip(value, 0, 6); });
}

Value Network::add_bias(int64_t channels, const Value& x) {
  Shape shape(x.rank, 1);
  shape[1] = channels;
  const Tensor bias = random_.uniform(shape);
  return per_element("Add", x, {bias},
                     [=](Estimate value, int64_t c) { return value + bias.value(c); });
}

Value Network::batch_norm(int64_t channels, const Value& x) {
  const Tensor scale = random_.uniform({channels}), shift = random_.uniform({channels});
  const Tensor mean = random_.uniform({channels});
  const Tensor variance = random_.uniform({channels}, kFloat32, 0.1, 2);
  return per_element("BatchNormalization <epsilon = 0.125>", x, {scale, shift, mean, variance},
                     [=](Estimate value, int64_t c) {
                       // Folded, as a compiler may: this order rounds the mean's term apart from
                       // the value's.
                       const Estimate factor =
                           scale.value(c) / sqrt(Estimate(variance.value(c)) + 0.125);
                       return value * factor + (shift.value(c) - mean.value(c) * factor);
                     });
}

Value Network::add(const Value& a, const Value& b) {
  return {builder_.node("Add", {a.name, b.name}), a.rank, [=](const Tensors& inputs) {
            const Estimates left = a.expected(inputs), right = b.expected(inputs);
            return tabulate(left.shape, [&](const Index& i) { return left.at(i) + right.at(i); });
          }};
}

Value Network::gather(const std::vector<Value>& maps) {
  const Branch branch{.permutation = {0, 2, 3, 1}};
  std::vector<std::string> flattened;
  for (const Value& map : maps) {
    flattened.push_back(
        builder_.node("Flatten", {builder_.node("Transpose <perm = [0, 2, 3, 1]>", {map.name})}));
  }
  return {builder_.node("Concat <axis = 1>", flattened), 2, [=](const Tensors& inputs) {
            std::vector<Estimates> values;
            std::vector<Shape> shapes;
            for (const Value& map : maps) {
              shapes.push_back(values.emplace_back(map.expected(inputs)).shape);
            }
            const Array<Source> sources =
                gather_sources({.branches = std::vector(maps.size(), branch)}, shapes);
            return tabulate(sources.shape, [&](const Index& i) {
              return values[sources.at(i).branch].elements[sources.at(i).offset];
            });
          }};
}

void Network::output(const Value& value) {
  builder_.output(value.name, value.rank);
  outputs_.push_back(value);
}

void Network::expect_right(Target target, const std::vector<InputShapes>& runs) {
  Model model(text(), target);
  for (const auto& shapes : runs) {
    Tensors inputs;
    for (const auto& [name, shape] : shapes) inputs.emplace(name, random_.uniform(shape));
    expect_outputs(model, inputs);
    inputs.at("x") = random_.with_non_finite(inputs.at("x"));
    expect_outputs(model, inputs);
  }
}

Value Network::per_element(std::string_view operation, const Value& x,
                           const std::vector<Tensor>& constants,
                           std::function<Estimate(Estimate, int64_t)> function) {
  std::vector<std::string> operands = {x.name};
  for (const Tensor& constant : constants) operands.push_back(builder_.constant(constant));
  return {builder_.node(operation, operands), x.rank, [=](const Tensors& inputs) {
            const Estimates in = x.expected(inputs);
            return tabulate(in.shape, [&](const Index& i) { return function(in.at(i), i[1]); });
          }};
}

void Network::expect_outputs(Model& model, const Tensors& inputs) const {
  const Tensors actual = model.run(inputs);
  for (const Value& value : outputs_) {
    EXPECT_THAT(actual.at(value.name), CloseTo(value.expected(inputs)))
        << value.name << " for x = " << inputs.at("x");
  }
}

}  // namespace fluorite::test
