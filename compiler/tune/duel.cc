#include "compiler/tune/duel.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

#include "compiler/verify/compare.h"
#include "loader/error.h"
#include "loader/random.h"

namespace fluorite::tune {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Duel::Duel(const std::filesystem::path& baseline, const std::filesystem::path& candidate,
           const std::vector<std::vector<int64_t>>& input_shapes, int threads)
    : models_{loader::Model(baseline, {.threads = threads}),
              loader::Model(candidate, {.threads = threads})},
      contexts_{loader::Context(models_[kBaseline]), loader::Context(models_[kCandidate])} {
  const loader::Model& model = models_[kBaseline];
  const auto on_device = [&](const loader::Tensor& tensor) {
    DLTensor view = tensor.view();
    view.data = memory_.emplace_back(model.upload(tensor.bytes)).get();
    view.device = {model.description().device, 0};
    return view;
  };
  std::mt19937 random;
  for (const std::vector<int64_t>& shape : input_shapes) {
    feeds_.push_back(loader::random_tensor(model.inputs()[feeds_.size()].type, shape, random));
  }
  std::ranges::transform(feeds_, std::back_inserter(inputs_), on_device);

  std::vector<DLTensor> described(model.outputs().size());
  loader::check(fluorite_prepare(contexts_[kBaseline].get(), inputs_.data(), inputs_.size(),
                                 described.data(), described.size()));
  for (const DLTensor& output : described) {
    blanks_.push_back(
        loader::Tensor::zeros(output.dtype, {output.shape, output.shape + output.ndim}));
  }
  std::ranges::transform(blanks_, std::back_inserter(outputs_), on_device);

  const std::vector<loader::Tensor> expected = results_of(kBaseline),
                                    actual = results_of(kCandidate);
  for (size_t k = 0; k < expected.size(); ++k) {
    if (const std::optional<std::string> how = difference(actual[k], expected[k], std::nullopt)) {
      throw std::runtime_error("its output " + *how);
    }
  }
}

void Duel::run(Side side) {
  loader::check(fluorite_run(contexts_[side].get(), inputs_.data(), inputs_.size(), outputs_.data(),
                             outputs_.size(), nullptr));
}

// A kernel may write only part of its output, so each side starts from the same contents.
std::vector<loader::Tensor> Duel::results_of(Side side) {
  std::vector<loader::Tensor> results = blanks_;
  const auto copy = [&](void* to, const void* from, size_t output) {
    loader::check(
        fluorite_device_copy(models_[side].get(), to, from, results[output].bytes.size()));
  };
  for (size_t k = 0; k < results.size(); ++k) copy(outputs_[k].data, results[k].bytes.data(), k);
  run(side);
  contexts_[side].wait();
  for (size_t k = 0; k < results.size(); ++k) copy(results[k].bytes.data(), outputs_[k].data, k);
  return results;
}

double Duel::time_turn(Side side, size_t runs) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t k = 0; k < runs; ++k) run(side);
  contexts_[side].wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Duel::Times Duel::time(double seconds) {
  // Long beside the time for which the other side's threads go on spinning.
  constexpr double kShortestTurn = 3e-3;
  constexpr size_t kFewestRounds = 3;
  size_t runs = 1;
  while (time_turn(kBaseline, runs) < kShortestTurn) runs *= 2;

  // A first run fetches the weights that the other side evicted. In a long one, that is lost.
  const auto warmed_turn = [&](Side side) {
    if (runs > 1) time_turn(side, 1);
    return time_turn(side, runs);
  };

  std::vector<double> baselines, ratios;
  double best_candidate = HUGE_VAL, best_baseline = HUGE_VAL;
  for (double spent = 0; spent < seconds || ratios.size() < kFewestRounds;) {
    const double candidate = warmed_turn(kCandidate), baseline = warmed_turn(kBaseline);
    baselines.push_back(baseline / static_cast<double>(runs));
    ratios.push_back(candidate / baseline);
    best_candidate = std::min(best_candidate, candidate);
    best_baseline = std::min(best_baseline, baseline);
    spent += candidate + baseline;
  }
  return {.baseline = median(baselines),
          .ratio = median(ratios),
          .ratio_of_best = best_candidate / best_baseline};
}

}  // namespace fluorite::tune
