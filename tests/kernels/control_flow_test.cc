// What the C API promises of branches and loops. tests/python has their operators' corners.

#include <cstdlib>

#include "loader/error.h"
#include "loader/model.h"
#include "support/arguments.h"
#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/model_builder.h"

namespace fluorite::test {
namespace {

using testing::HasSubstr;

// Counts up from x until an element passes `limit`, and keeps every step. `pairs` needs an even
// length, but only if there are more than three elements.
const std::string kCounter = model_text(R"(
    counter (float[N] x, float limit) => (float[?, N] steps, float[?, ?] pairs)
        <bool yes = {1}, float one = {1}, int64 three = {3}, int64[2] two_wide = {-1, 2}> {
      last, steps = Loop("", yes, x) <
        body = step (int64 i, bool c, float[N] v) => (bool again, float[N] next, float[N] seen) {
          next = Add(v, one)
          seen = Identity(v)
          top = ReduceMax <keepdims = 0> (next)
          again = LessOrEqual(top, limit)
        }>
      n = Size(x)
      long = Greater(n, three)
      pairs = If(long) <
        then_branch = a () => (float[?, ?] t) { [pair] t = Reshape(last, two_wide) },
        else_branch = b () => (float[?, ?] t) { t = Flatten(last) }>
    })");

Tensor ramp(int64_t length, double first = 0) {
  Tensor tensor(kFloat32, {length});
  for (int64_t k = 0; k < length; ++k) tensor.set(k, first - static_cast<double>(k));
  return tensor;
}

Tensor scalar(double value) { return {kFloat32, {}, std::vector{value}}; }

using ControlFlow = TargetTest;
FLUORITE_RUN_ON(ControlFlow, every_target());

TEST_P(ControlFlow, WritesOutputsOfLateShapesIntoTheCallersMemory) {
  Model model(kCounter, target());
  for (const auto& [length, count] : {std::pair{3, 1}, {70, 40}, {4, 7}}) {
    Tensor steps(kFloat32, {count, length});
    for (int k = 0; k < count * length; ++k) steps.set(k, k / length - k % length);
    const Tensors outputs = model.run({{"x", ramp(length)}, {"limit", scalar(count - 1)}});
    EXPECT_THAT(outputs.at("steps"), BitEquals(steps));
    const Shape pairs = length > 3 ? Shape{length / 2, 2} : Shape{length, 1};
    EXPECT_THAT(outputs.at("pairs"), BitEquals(ramp(length, count).reshaped(pairs)));
  }
  EXPECT_THAT(model.refusal({{"x", ramp(4)}, {"limit", scalar(9)}}), HasSubstr("output 'steps'"));
}

TEST_P(ControlFlow, ChecksTheGuardsOfABranchOnShapesBeforeAnyWrite) {
  Model model(kCounter, target());
  model.run({{"x", ramp(4)}, {"limit", scalar(2)}});
  EXPECT_THAT(model.refusal({{"x", ramp(5)}, {"limit", scalar(2)}}), HasSubstr("'pair'"));
}

class ControlFlowMemory : public testing::Test {
 protected:
  ControlFlowMemory() {
    inputs.add_input(ramp(100));
    inputs.add_input(scalar(30));
  }

  fluorite_model_options counted() {
    const auto allocate = [](void* user, size_t bytes, size_t alignment) -> void* {
      auto& self = *static_cast<ControlFlowMemory*>(user);
      if (++self.allocations == self.failing_allocation) return nullptr;
      ++self.live;
      return std::aligned_alloc(alignment, bytes);
    };
    const auto release = [](void* user, void* memory) {
      --static_cast<ControlFlowMemory*>(user)->live;
      std::free(memory);
    };
    return {.threads = 1, .allocator = {allocate, release, this}};
  }

  std::span<const DLTensor> run(loader::Context& context) {
    return context.run({inputs.data(), inputs.size()});
  }

  int allocations = 0, failing_allocation = 0, live = 0;
  Arguments inputs{Placement::kBeforeGuardPage};
  const loader::Model model{compile(kCounter, host_and_cuda().front()), counted()};
};

TEST_F(ControlFlowMemory, PrepareLeavesOpenOnlyWhatDataDecides) {
  const loader::Context context(model);
  DLTensor outputs[2] = {};
  loader::check(fluorite_prepare(context.get(), inputs.data(), inputs.size(), outputs, 2));
  EXPECT_THAT(Shape(outputs[0].shape, outputs[0].shape + 2), testing::ElementsAre(-1, 100));
  EXPECT_THAT(Shape(outputs[1].shape, outputs[1].shape + 2), testing::ElementsAre(50, 2));
}

TEST_F(ControlFlowMemory, AWarmedRunAllocatesNothing) {
  loader::Context context(model);
  run(context);
  const int warm = allocations;
  for (int k = 0; k < 3; ++k) run(context);
  EXPECT_EQ(allocations, warm);
}

TEST_F(ControlFlowMemory, SurvivesTheFailureOfAnyAllocation) {
  const int before = live;
  for (int nth = 1;; ++nth) {
    loader::Context context(model);
    failing_allocation = allocations + nth;
    try {
      run(context);
      EXPECT_GT(nth, 10);
      break;
    } catch (const loader::Error&) {
      EXPECT_EQ(static_cast<const float*>(run(context)[0].data)[30 * 100 + 99], 30 - 99);
    }
  }
  EXPECT_EQ(live, before);
}

}  // namespace
}  // namespace fluorite::test
