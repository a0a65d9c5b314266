#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "convolution.h"
#include "support/model.h"

namespace fluorite::test {

// Builds a model one operator at a time, together with its oracle.
class Network {
 public:
  struct Value {
    std::string name;
    size_t rank;
    std::function<Estimates(const Tensors&)> expected;
  };
  using InputShapes = std::map<std::string, Shape>;

  Value input(const std::string& name, const Dims& dims);
  void output(const Value& value);

  Value convolve(const Convolution& layer, const Value& x);
  Value activation(std::string_view operation, std::function<Estimate(Estimate)> function,
                   const Value& x);
  Value relu6(const Value& x);
  // As Paddle2ONNX writes a bias: an Add of its own.
  Value add_bias(int64_t channels, const Value& x);
  Value batch_norm(int64_t channels, const Value& x);
  Value add(const Value& a, const Value& b);
  // Moves each map's channels last, flattens it and joins them all.
  Value gather(const std::vector<Value>& maps);

  std::string text() const { return builder_.text(); }

  // Makes each run on finite inputs, then with infinities and a NaN in the input `x`.
  void expect_right(Target target, const std::vector<InputShapes>& runs);

 private:
  // `function` takes an element and its channel.
  Value per_element(std::string_view operation, const Value& x,
                    const std::vector<Tensor>& constants,
                    std::function<Estimate(Estimate, int64_t)> function);
  void expect_outputs(Model& model, const Tensors& inputs) const;

  ModelBuilder builder_;
  Random random_;
  std::vector<Value> outputs_;
};

}  // namespace fluorite::test
