// A plan written by hand, as the compiler would generate it, and a fixture that loads it.
//
//   y[N] = x[N] * scale + bias      `scale` is an optional input, and `bias` is derived at load.
//   z[size[0], size[1]] = 0         `size` is an optional input that defaults to empty.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

extern "C" {
#include "runtime/plan.h"
}

namespace fluorite::test {

constexpr float kDefaultScale = 2;
constexpr float kBias = 100;
constexpr size_t kScratchBytes = 4096;
constexpr size_t kWeightsBytes = 1 << 16;
constexpr DLDataType kFloat = {kDLFloat, 32, 1};
constexpr DLDataType kInt32 = {kDLInt, 32, 1};

// If set, a run calls this instead of computing the outputs.
extern std::function<void(const fluorite_frame*)> run_instead;

std::string weights_file();

// Frees the status. Empty for success.
std::string message_of(fluorite_status* status);
fluorite_code code_of(fluorite_status* status);

// A context, and tensors that are right for it until a test spoils them.
class Caller {
 public:
  explicit Caller(const fluorite_model* model);
  Caller(const Caller&) = delete;
  ~Caller() { fluorite_context_free(context); }

  void resize(int64_t length);
  fluorite_status* prepare();
  fluorite_status* run(const fluorite_run_options* options = nullptr);

  std::vector<float> y() const;
  std::vector<float> expected_y(float scale = kDefaultScale) const;

  fluorite_context* context = nullptr;
  std::vector<float> x;
  int64_t x_length = 0;
  std::array<DLTensor, 3> inputs = {};
  std::array<DLTensor, 2> outputs = {};
};

class LoadedPlan : public testing::Test {
 protected:
  ~LoadedPlan() override;

  // From weights_file(), unless the options name others.
  fluorite_status* try_load(fluorite_model_options options = {});
  const fluorite_model* load(fluorite_model_options options = {});
  void unload();

 private:
  fluorite_model* model_ = nullptr;
};

}  // namespace fluorite::test
