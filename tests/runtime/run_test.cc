#include <cstring>
#include <span>

#include "affine_plan.h"

namespace fluorite::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Running : public LoadedPlan {
 protected:
  Caller caller{load()};
};

TEST_F(Running, KeepsOutputsInTheContextAsShapesChange) {
  for (const int64_t length : {5, 0, 1, 10007, 3, 20011}) {
    caller.resize(length);
    ASSERT_EQ(message_of(caller.run()), "");
    EXPECT_EQ(caller.y(), caller.expected_y());
  }
  EXPECT_EQ(message_of(fluorite_wait(caller.context)), "");
}

TEST_F(Running, WritesToTheCallersPointerAtItsOffset) {
  caller.inputs[0].data = nullptr;
  ASSERT_EQ(message_of(caller.prepare()), "");
  ASSERT_EQ(fluorite_tensor_bytes(&caller.outputs[0]), 5 * sizeof(float));

  caller.resize(5);
  std::vector<float> y(7);
  caller.outputs[0].data = y.data();
  caller.outputs[0].byte_offset = sizeof(float);
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_THAT(y, ElementsAre(0, 110, 112, 114, 116, 118, 0));
}

TEST_F(Running, AsksTheCallbackForOutputsThatHaveNoPointer) {
  std::array<std::vector<float>, 2> memory;
  const auto allocate = [](void* user, size_t index, const DLTensor* output) -> void* {
    std::vector<float>& mine = static_cast<std::vector<float>*>(user)[index];
    mine.resize(fluorite_tensor_bytes(output) / sizeof(float));
    return mine.data();
  };
  const fluorite_run_options options = {.allocate_output = allocate, .user = memory.data()};
  ASSERT_EQ(message_of(caller.run(&options)), "");
  EXPECT_EQ(caller.outputs[0].data, memory[0].data());
  EXPECT_EQ(memory[0], caller.expected_y());
}

TEST_F(Running, NamesTheOutputThatTheCallbackCannotHold) {
  const fluorite_run_options options = {
      .allocate_output = [](void*, size_t, const DLTensor*) -> void* { return nullptr; }};
  EXPECT_THAT(message_of(caller.run(&options)), HasSubstr("output 'y'"));
  EXPECT_EQ(code_of(caller.run(&options)), FLUORITE_OUT_OF_MEMORY);
}

TEST_F(Running, UsesAnOptionalInputOnlyWhileItIsGiven) {
  float scales[] = {0, -3};
  caller.inputs[1] = {scales, {kDLCPU, 0}, 0, kFloat, nullptr, nullptr, sizeof(float)};
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_EQ(caller.y(), caller.expected_y(-3));

  caller.inputs[1] = {};
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_EQ(caller.y(), caller.expected_y());
}

TEST_F(Running, DoesNotShowAnEmptyInputAsOmitted) {
  caller.resize(0);
  bool is_present = false;
  run_instead = [&](auto* frame) { is_present = frame->inputs[0].data && frame->input_data[0]; };
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_TRUE(is_present);
}

TEST_F(Running, TakesAShapeFromAnInputsValues) {
  int32_t size[] = {3, 7};
  int64_t two = 2;
  caller.inputs[2] = {size, {kDLCPU, 0}, 1, kInt32, &two};
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_THAT(std::span(caller.outputs[1].shape, 2), ElementsAre(3, 7));
  EXPECT_THAT(std::span(caller.outputs[1].strides, 2), ElementsAre(7, 1));

  caller.inputs[2].data = nullptr;
  EXPECT_THAT(message_of(caller.prepare()), AllOf(HasSubstr("input 'size'"), HasSubstr("null")));
}

TEST_F(Running, IgnoresTheStrideOfAnAxisOfOne) {
  int64_t stride = 99;
  caller.resize(1);
  caller.inputs[0].strides = &stride;
  EXPECT_EQ(message_of(caller.run()), "");
}

TEST_F(Running, RefusesAnOutputThatWasPreparedForOtherInputs) {
  ASSERT_EQ(message_of(caller.prepare()), "");
  std::vector<float> y(5);
  caller.outputs[0].data = y.data();
  caller.resize(6);
  EXPECT_THAT(message_of(caller.run()), AllOf(HasSubstr("output 'y'"), HasSubstr("extent 5")));
}

TEST_F(Running, RefusesItsLastOutputAsAnInput) {
  ASSERT_EQ(message_of(caller.run()), "");
  caller.inputs[0].data = caller.outputs[0].data;
  EXPECT_THAT(message_of(caller.run()), HasSubstr("overlaps the memory of output 'y'"));
}

TEST_F(Running, RefusesWrongCountsAndNullArrays) {
  DLTensor *inputs = caller.inputs.data(), *outputs = caller.outputs.data();
  EXPECT_THAT(message_of(fluorite_run(caller.context, inputs, 1, outputs, 2, nullptr)),
              HasSubstr("the inputs\n  cause:  the call has 1, but the model has 3"));
  EXPECT_THAT(message_of(fluorite_run(caller.context, inputs, 3, outputs, 1, nullptr)),
              HasSubstr("the outputs"));
  EXPECT_THAT(message_of(fluorite_run(caller.context, nullptr, 3, outputs, 2, nullptr)),
              HasSubstr("'inputs'"));
  EXPECT_THAT(message_of(fluorite_run(caller.context, inputs, 3, nullptr, 2, nullptr)),
              HasSubstr("'outputs'"));
}

struct Mistake {
  const char* name;
  void (*make)(DLTensor& x, DLTensor& y);
  const char* subject;
  const char* cause;
};

int64_t minus_one = -1, two = 2, huge = int64_t{1} << 40;

constexpr Mistake kMistakes[] = {
    {"Missing", [](auto& x, auto&) { x = {}; }, "input 'x'", "missing"},
    {"Type", [](auto& x, auto&) { x.dtype = kInt32; }, "input 'x'",
     "int32, but the model's is float32"},
    {"Lanes", [](auto& x, auto&) { x.dtype.lanes = 4; }, "input 'x'", "4 lanes"},
    {"Rank", [](auto& x, auto&) { x.ndim = 0; }, "input 'x'", "shape [N]"},
    {"NullShape", [](auto& x, auto&) { x.shape = nullptr; }, "input 'x'", "shape is null"},
    {"NegativeExtent", [](auto& x, auto&) { x.shape = &minus_one; }, "input 'x'", "negative"},
    {"Guard", [](auto& x, auto&) { x.shape = &huge; }, "input 'x'", "longer than"},
    {"Stride", [](auto& x, auto&) { x.strides = &two; }, "input 'x'", "stride 2"},
    {"Device", [](auto& x, auto&) { x.device = {kDLCUDA, 1}; }, "input 'x'", "CUDA device 1"},
    {"NullData", [](auto& x, auto&) { x.data = nullptr; }, "input 'x'", "data is null"},
    {"Alignment", [](auto& x, auto&) { x.byte_offset = 2; }, "input 'x'", "not aligned"},
    {"Overlap", [](auto& x, auto& y) { x.data = y.data; }, "input 'x'", "overlaps"},
    {"OutputType", [](auto&, auto& y) { y.dtype = kInt32; }, "output 'y'", "int32"},
    {"OutputRank", [](auto&, auto& y) { y.ndim = 2; }, "output 'y'", "rank is 2"},
    {"OutputExtent", [](auto&, auto& y) { y.shape = &two; }, "output 'y'", "extent 2"},
    {"OutputStride", [](auto&, auto& y) { y.strides = &two; }, "output 'y'", "stride 2"},
    {"OutputDevice", [](auto&, auto& y) { y.device = {kDLCUDA, 0}; }, "output 'y'", "CUDA"},
    {"OutputAlignment", [](auto&, auto& y) { y.byte_offset = 1; }, "output 'y'", "not aligned"},
};

class Refusal : public Running, public testing::WithParamInterface<Mistake> {};

TEST_P(Refusal, NamesTheCauseAndChangesNothing) {
  std::vector<float> y(5, -1);
  const DLTensor right_y = {y.data(), {kDLCPU, 0}, 1, kFloat, &caller.x_length};
  caller.outputs[0] = right_y;
  GetParam().make(caller.inputs[0], caller.outputs[0]);
  const auto outputs_before = caller.outputs;

  EXPECT_EQ(code_of(caller.run()), FLUORITE_INVALID_ARGUMENT);
  EXPECT_THAT(message_of(caller.run()),
              AllOf(testing::StartsWith(GetParam().subject), HasSubstr(GetParam().cause)));
  EXPECT_THAT(y, Each(-1));
  EXPECT_EQ(std::memcmp(&caller.outputs, &outputs_before, sizeof outputs_before), 0);

  caller.resize(5);
  caller.outputs[0] = right_y;
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_EQ(y, caller.expected_y());
}

INSTANTIATE_TEST_SUITE_P(, Refusal, testing::ValuesIn(kMistakes),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace fluorite::test
