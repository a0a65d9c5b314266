#include "affine_plan.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace fluorite::test {

std::function<void(const fluorite_frame*)> run_instead;

namespace {

constexpr uint64_t kFingerprint = 0x1234;
constexpr int64_t kLongest = 1 << 24;
constexpr int64_t kCostPerElement = 100;  // Overstated, so that short inputs use several threads.

constexpr int64_t kFree[] = {-1, -1}, kTwo[] = {2};
constexpr const char *kN[] = {"N"}, *kTwoText[] = {"2"}, *kSizeText[] = {"size[0]", "size[1]"};
constexpr fluorite_tensor_info kInputs[] = {{"x", kFloat, 1, kFree, kN, false},
                                            {"scale", kFloat, 0, nullptr, nullptr, true},
                                            {"size", kInt32, 1, kTwo, kTwoText, true}};
constexpr fluorite_tensor_info kOutputs[] = {{"y", kFloat, 1, kFree, kN, false},
                                             {"z", kFloat, 2, kFree, kSizeText, false}};

float* floats(void* memory) { return static_cast<float*>(memory); }

// The payload begins with the default scale, and ends with half the bias.
void derive_bias(const fluorite_frame* frame, void*, int32_t, int32_t) {
  *floats(frame->derived) = 2 * floats(frame->weights + kWeightsBytes)[-1];
}

void scale_into_arena(const fluorite_frame* frame, void*, int32_t begin, int32_t end) {
  const float scale = *floats(frame->input_data[1] ? frame->input_data[1] : frame->weights);
  for (int i = begin; i < end; ++i)
    floats(frame->arena)[i] = floats(frame->input_data[0])[i] * scale;
}

void add_bias(const fluorite_frame* frame, void*, int32_t begin, int32_t end) {
  const float bias = *floats(frame->derived);
  for (int i = begin; i < end; ++i)
    floats(frame->output_data[0])[i] = floats(frame->arena)[i] + bias;
}

void zero_z(const fluorite_frame* frame, void*, int32_t begin, int32_t end) {
  std::fill(floats(frame->output_data[1]) + begin, floats(frame->output_data[1]) + end, 0);
}

void initialize(fluorite_frame* frame) {
  const fluorite_call call = {derive_bias, 1, 1};
  fluorite_launch(frame, &call, 1);
}

fluorite_status* resolve(fluorite_frame* frame) {
  const int64_t length = frame->inputs[0].shape[0];
  if (length > kLongest) return fluorite_refuse("input 'x' is longer than %ld", kLongest);
  frame->dims[0] = frame->output_shapes[0] = length;
  frame->output_shapes[1] = frame->output_shapes[2] = 0;
  frame->arena_bytes = length * 4;
  if (!frame->inputs[2].data) return nullptr;
  return fluorite_read_input(frame, 2, &frame->output_shapes[1], 2);
}

void launch_both(const fluorite_frame* frame) {
  const int64_t length = frame->dims[0], zeros = frame->output_shapes[1] * frame->output_shapes[2];
  const fluorite_call first[] = {{scale_into_arena, length, length * kCostPerElement},
                                 {zero_z, zeros, zeros}};
  fluorite_launch(frame, first, 2);
  const fluorite_call second = {add_bias, length, length * kCostPerElement};
  fluorite_launch(frame, &second, 1);
}

fluorite_status* run(fluorite_frame* frame) {
  run_instead ? run_instead(frame) : launch_both(frame);
  return nullptr;
}

}  // namespace

extern "C" const fluorite_plan fluorite_generated_plan = {
    .description = {"affine", kDLCPU, 3, kInputs, 2, kOutputs},
    .weights_fingerprint = kFingerprint,
    .weights_bytes = kWeightsBytes,
    .resident_bytes = sizeof(float),
    .derived_bytes = sizeof(float),
    .scratch_bytes = kScratchBytes,
    .dim_count = 1,
    .initialize = initialize,
    .resolve = resolve,
    .run = run,
};

std::string weights_file() {
  fluorite_weights_header header = {.payload_bytes = kWeightsBytes, .fingerprint = kFingerprint};
  std::memcpy(header.magic, "FLUORITE", sizeof header.magic);
  std::vector<float> payload(kWeightsBytes / sizeof(float));
  payload.front() = kDefaultScale;
  payload.back() = kBias / 2;
  return std::string(reinterpret_cast<char*>(&header), sizeof header)
      .append(reinterpret_cast<char*>(payload.data()), kWeightsBytes);
}

std::string message_of(fluorite_status* status) {
  const std::string message = status ? status->message : "";
  fluorite_status_free(status);
  return message;
}

fluorite_code code_of(fluorite_status* status) {
  const fluorite_code code = status ? status->code : FLUORITE_OK;
  fluorite_status_free(status);
  return code;
}

Caller::Caller(const fluorite_model* model) {
  EXPECT_EQ(message_of(fluorite_context_create(model, &context)), "");
  resize(5);
}

void Caller::resize(int64_t length) {
  x.resize(x_length = length);
  std::iota(x.begin(), x.end(), static_cast<float>(length));
  inputs[0] = {length ? x.data() : nullptr, {kDLCPU, 0}, 1, kFloat, &x_length};
}

fluorite_status* Caller::prepare() {
  return fluorite_prepare(context, inputs.data(), inputs.size(), outputs.data(), outputs.size());
}

fluorite_status* Caller::run(const fluorite_run_options* options) {
  return fluorite_run(context, inputs.data(), inputs.size(), outputs.data(), outputs.size(),
                      options);
}

std::vector<float> Caller::y() const {
  return {floats(outputs[0].data), floats(outputs[0].data) + outputs[0].shape[0]};
}

std::vector<float> Caller::expected_y(float scale) const {
  std::vector<float> expected = x;
  for (float& value : expected) value = value * scale + kBias;
  return expected;
}

LoadedPlan::~LoadedPlan() {
  unload();
  run_instead = nullptr;
}

fluorite_status* LoadedPlan::try_load(fluorite_model_options options) {
  unload();
  const std::string weights = weights_file();
  if (!options.weights && !options.weights_path) {
    options.weights = weights.data();
    options.weights_bytes = weights.size();
  }
  return fluorite_model_load(fluorite_runtime_program(), &options, &model_);
}

const fluorite_model* LoadedPlan::load(fluorite_model_options options) {
  EXPECT_EQ(message_of(try_load(options)), "");
  return model_;
}

void LoadedPlan::unload() { fluorite_model_free(std::exchange(model_, nullptr)); }

}  // namespace fluorite::test
