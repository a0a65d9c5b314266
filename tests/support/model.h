#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "support/files.h"
#include "support/target.h"
#include "support/tensor.h"

namespace fluorite::test {

struct ModelOptions {
  int threads = 2;
  bool host_tensors = false;  // Hands a CUDA model host memory, for it to copy in and out.
};

// A compiled model, called through the C API with tensors on its own device.
//
// Outputs start poisoned, between canaries. On the host, every call is made twice, with the inputs
// against a guard page at one end and then at the other, and the two results must be identical.
class Model {
 public:
  // Compiles the text.
  Model(std::string_view text, Target target, ModelOptions options = {});
  // Opens what `compile` returned.
  static Model open(const Path& folder, Target target, ModelOptions options = {});
  ~Model();

  // Throws if the model refuses the inputs. Omitted inputs take their defaults.
  Tensors run(const Tensors& inputs);

  // The same, for a model with one output.
  Tensor operator()(const Tensors& inputs);

  // The message with which the model refuses the inputs. It is offered outputs shaped like those of
  // the last `run`, and the test fails if it succeeds or writes to them.
  std::string refusal(const Tensors& inputs);

 private:
  struct State;
  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace fluorite::test
