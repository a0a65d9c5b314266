#pragma once

#include <memory>
#include <vector>

#include "dlpack/dlpack.h"
#include "support/buffer.h"
#include "support/tensor.h"

namespace fluorite::test {

// The inputs, or the outputs, of one call: DLTensors, and the memory behind them.
class Arguments {
 public:
  explicit Arguments(Placement placement) : placement_(placement) {}

  // An omitted input, or an output for the model to describe or place.
  void add_blank();
  // With no margin, so that reading beyond it faults.
  void add_input(const Tensor& tensor);
  // Poisoned, between canaries.
  void add_output(ElementType type, const Shape& shape);

  DLTensor* data() { return descriptions_.data(); }
  size_t size() const { return descriptions_.size(); }

  // Fails the test if the output's canaries were overwritten.
  Tensor read_output(size_t index) const;
  bool outputs_are_untouched() const;

 private:
  struct Storage {
    ElementType type;
    Shape shape;
    size_t margin;
    std::unique_ptr<Buffer> buffer;

    // With both margins.
    std::vector<std::byte> read() const;
  };

  void add(ElementType type, const Shape& shape, std::span<const std::byte> contents,
           size_t margin);

  Placement placement_;
  std::vector<DLTensor> descriptions_;
  std::vector<std::unique_ptr<Storage>> storage_;  // Null for a blank.
};

}  // namespace fluorite::test
