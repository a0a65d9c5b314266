// The CUDA runtime under a hand-written plan, y[N] = x[N] + weight, that calls it as Halide does.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "support/cuda_driver.h"

extern "C" {
#include "runtime/plan.h"

int halide_cuda_initialize_kernels(void*, void**, const char*, int);
int halide_cuda_run(void*, void*, const char*, int, int, int, int, int, int, int, const size_t*,
                    void**, const int8_t*);
}

namespace fluorite::test {
namespace {

using testing::HasSubstr;

constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry add(.param .u64 x, .param .u64 weight, .param .u64 y) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<5>;
  .reg .f32 %f<3>;
  mov.u32 %r1, %ctaid.x;
  mul.wide.u32 %rd4, %r1, 4;
  ld.param.u64 %rd1, [x];
  ld.param.u64 %rd2, [weight];
  ld.param.u64 %rd3, [y];
  add.u64 %rd1, %rd1, %rd4;
  add.u64 %rd3, %rd3, %rd4;
  ld.global.f32 %f1, [%rd1];
  ld.global.f32 %f2, [%rd2];
  add.f32 %f1, %f1, %f2;
  st.global.f32 [%rd3], %f1;
  ret;
})";

constexpr float kWeight = 10;
constexpr DLDataType kFloat = {kDLFloat, 32, 1};
constexpr DLDevice kHost = {kDLCPU, 0}, kDevice = {kDLCUDA, 0};
constexpr int64_t kFree[] = {-1};
constexpr const char* kDims[] = {"N"};
constexpr fluorite_tensor_info kX = {"x", kFloat, 1, kFree, kDims},
                               kY = {"y", kFloat, 1, kFree, kDims};

// How the next launch goes, and what the last one saw.
thread_local const char* image = kPtx;
thread_local int block_threads = 1;
thread_local const void* kernel_input = nullptr;

void add(const fluorite_frame* frame, void* user_context, int32_t, int32_t) {
  void *x = frame->input_data[0], *weight = frame->weights, *y = frame->output_data[0];
  void* arguments[] = {&x, &weight, &y};
  kernel_input = x;
  halide_cuda_initialize_kernels(user_context, nullptr, image, 0);
  halide_cuda_run(user_context, nullptr, "add", static_cast<int>(frame->output_shapes[0]), 1, 1,
                  block_threads, 1, 1, 0, nullptr, arguments, nullptr);
}

fluorite_status* resolve(fluorite_frame* frame) {
  frame->output_shapes[0] = frame->inputs[0].shape[0];
  return nullptr;
}

fluorite_status* run(fluorite_frame* frame) {
  const fluorite_call call = {add, 1, 1};
  fluorite_launch(frame, &call, 1);
  return nullptr;
}

std::string message_of(fluorite_status* status) {
  const std::string message = status ? status->message : "";
  fluorite_status_free(status);
  return message;
}

fluorite_status* load(int32_t device, fluorite_model** model) {
  CudaDriver::get();
  const struct {
    fluorite_weights_header header = {{'F', 'L', 'U', 'O', 'R', 'I', 'T', 'E'}, sizeof(float), 0};
    float weight = kWeight;
  } file;
  const fluorite_model_options options = {
      .weights = &file, .weights_bytes = sizeof file, .device = device};
  return fluorite_model_load(fluorite_runtime_program(), &options, model);
}

class CudaLaunch : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(message_of(load(0, &model)), "");
    ASSERT_EQ(message_of(fluorite_context_create(model, &context)), "");
    ASSERT_EQ(message_of(fluorite_device_allocate(model, kBytes, &device_x)), "");
    ASSERT_EQ(message_of(fluorite_device_copy(model, device_x, host_x.data(), kBytes)), "");
  }

  ~CudaLaunch() override {
    image = kPtx;
    block_threads = 1;
    fluorite_device_free(model, device_x);
    fluorite_context_free(context);
    fluorite_model_free(model);
  }

  DLTensor tensor(void* data, DLDevice where) { return {data, where, 1, kFloat, &length}; }

  std::string run_on(const DLTensor& x) {
    return message_of(fluorite_run(context, &x, 1, &y, 1, nullptr));
  }

  std::vector<float> fetch_y() {
    std::vector<float> values(y.shape[0]);
    EXPECT_EQ(message_of(fluorite_wait(context)), "");
    EXPECT_EQ(message_of(fluorite_device_copy(model, values.data(), y.data, 4 * values.size())),
              "");
    return values;
  }

  static constexpr size_t kBytes = 3 * sizeof(float);
  fluorite_model* model = nullptr;
  fluorite_context* context = nullptr;
  std::vector<float> host_x = {1, 2, 3};
  const std::vector<float> expected = {11, 12, 13};
  void* device_x = nullptr;
  int64_t length = 3;
  DLTensor y = {};
};

TEST_F(CudaLaunch, CopiesHostTensorsInAndOut) {
  ASSERT_EQ(run_on(tensor(host_x.data(), kHost)), "");
  ASSERT_EQ(y.device.device_type, kDLCPU);
  EXPECT_EQ(std::memcmp(y.data, expected.data(), kBytes), 0);
}

TEST_F(CudaLaunch, UsesDeviceTensorsInPlace) {
  ASSERT_EQ(run_on(tensor(device_x, kDevice)), "");
  EXPECT_EQ(kernel_input, device_x);
  EXPECT_EQ(y.device.device_type, kDLCUDA);
  EXPECT_EQ(fetch_y(), expected);
}

TEST_F(CudaLaunch, DeliversToTheDeviceThatTheCallerChose) {
  std::vector<float> host_y(3);
  y = tensor(host_y.data(), kHost);
  ASSERT_EQ(run_on(tensor(device_x, kDevice)), "");
  EXPECT_EQ(host_y, expected);
}

TEST_F(CudaLaunch, RealignsADeviceTensorForVectorLoads) {
  length = 2;
  ASSERT_EQ(run_on(tensor(static_cast<float*>(device_x) + 1, kDevice)), "");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(kernel_input) % 16, 0);
  EXPECT_THAT(fetch_y(), testing::ElementsAre(12, 13));
}

TEST_F(CudaLaunch, SkipsAnEmptyGrid) {
  length = 0;
  ASSERT_EQ(run_on(tensor(nullptr, kDevice)), "");
  EXPECT_THAT(fetch_y(), testing::IsEmpty());
}

TEST_F(CudaLaunch, ReportsAFailedLaunchOrModuleAndCarriesOn) {
  block_threads = 5000;
  EXPECT_THAT(run_on(tensor(device_x, kDevice)), HasSubstr("cuLaunchKernel failed"));
  block_threads = 1;
  image = "not PTX";
  EXPECT_THAT(run_on(tensor(device_x, kDevice)), HasSubstr("cuModuleLoadData failed"));
  image = kPtx;
  ASSERT_EQ(run_on(tensor(device_x, kDevice)), "");
  EXPECT_EQ(fetch_y(), expected);
}

TEST_F(CudaLaunch, RefusesAnotherDevice) {
  EXPECT_THAT(run_on(tensor(device_x, {kDLCUDA, 1})), HasSubstr("model runs on CUDA device 0"));
  fluorite_model* absent = nullptr;
  EXPECT_THAT(message_of(load(999, &absent)), HasSubstr("option 'device'"));
}

TEST_F(CudaLaunch, WorksFromAThreadWithNoContextAndLeavesItNone) {
  std::jthread([&] {
    ASSERT_EQ(run_on(tensor(device_x, kDevice)), "");
    EXPECT_EQ(fetch_y(), expected);

    const std::shared_ptr<void> driver(dlopen("libcuda.so.1", RTLD_NOW), dlclose);
    void* current = this;
    reinterpret_cast<int (*)(void**)>(dlsym(driver.get(), "cuCtxGetCurrent"))(&current);
    EXPECT_EQ(current, nullptr);
  }).join();
}

}  // namespace

extern "C" const fluorite_plan fluorite_generated_plan = {
    .description = {"add", kDLCUDA, 1, &kX, 1, &kY},
    .weights_bytes = sizeof(float),
    .resident_bytes = sizeof(float),
    .resolve = resolve,
    .run = run,
};

}  // namespace fluorite::test
