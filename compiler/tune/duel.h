#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <vector>

#include "loader/model.h"
#include "loader/tensor.h"

namespace fluorite::tune {

// Two builds of one kernel, on the same random inputs and the same output memory.
class Duel {
 public:
  struct Times {
    double baseline = 0;       // Seconds for one run.
    double ratio = 0;          // The candidate's time over that.
    double ratio_of_best = 0;  // The same, for the fastest turn of each.
  };

  // Throws if their outputs differ by more than rounding.
  Duel(const std::filesystem::path& baseline, const std::filesystem::path& candidate,
       const std::vector<std::vector<int64_t>>& input_shapes, int threads);

  // Medians over turns that each takes in alternation, so that both meet the same disturbances.
  Times time(double seconds);

 private:
  enum Side : uint8_t { kBaseline, kCandidate };

  void run(Side side);
  std::vector<loader::Tensor> results_of(Side side);
  double time_turn(Side side, size_t runs);

  std::array<loader::Model, 2> models_;
  std::array<loader::Context, 2> contexts_;
  std::vector<loader::Tensor> feeds_;
  std::vector<DLTensor> inputs_, outputs_;
  std::vector<loader::Tensor> blanks_;  // Shaped like the outputs.
  std::vector<std::shared_ptr<void>> memory_;
};

}  // namespace fluorite::tune
