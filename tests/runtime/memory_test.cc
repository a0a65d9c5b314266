#include <malloc.h>

#include <cstdlib>
#include <map>

#include "affine_plan.h"

namespace fluorite::test {
namespace {

class Memory : public LoadedPlan {
 protected:
  ~Memory() override {
    unload();
    EXPECT_THAT(live, testing::IsEmpty());
  }

  fluorite_model_options counted_options() {
    const auto allocate = [](void* user, size_t bytes, size_t alignment) -> void* {
      auto& self = *static_cast<Memory*>(user);
      if (++self.allocations == self.failing_allocation) return nullptr;
      return self.live.emplace(std::aligned_alloc(alignment, bytes), bytes).first->first;
    };
    const auto release = [](void* user, void* memory) {
      EXPECT_EQ(static_cast<Memory*>(user)->live.erase(memory), 1);
      std::free(memory);
    };
    return {.threads = 3, .allocator = {allocate, release, this}};
  }

  std::map<void*, size_t> live;
  int allocations = 0;
  int failing_allocation = 0;
};

TEST_F(Memory, AWarmedRunAllocatesNothing) {
  Caller caller(load(counted_options()));
  caller.resize(5000);
  ASSERT_EQ(message_of(caller.run()), "");

  const int warm_allocations = allocations;
  const size_t warm_heap = mallinfo2().uordblks;
  for (const int64_t length : {5000, 1, 0, 4999}) {
    caller.resize(length);
    ASSERT_EQ(caller.run(), nullptr);
  }
  EXPECT_EQ(mallinfo2().uordblks, warm_heap);
  EXPECT_EQ(allocations, warm_allocations);
}

TEST_F(Memory, PrepareReservesTheArena) {
  Caller caller(load(counted_options()));
  caller.resize(5000);
  ASSERT_EQ(message_of(caller.prepare()), "");
  EXPECT_THAT(live,
              testing::Contains(testing::Pair(testing::_, testing::Ge(5000 * sizeof(float)))));
}

TEST_F(Memory, DropsTheWeightsThatOnlyLoadingReads) {
  load(counted_options());
  EXPECT_THAT(live, testing::Each(testing::Pair(testing::_, testing::Lt(kWeightsBytes))));
}

TEST_F(Memory, LoadingSurvivesEachAllocationFailing) {
  for (failing_allocation = 1;; ++failing_allocation) {
    allocations = 0;
    const fluorite_code code = code_of(try_load(counted_options()));
    if (allocations < failing_allocation) break;
    EXPECT_EQ(code, FLUORITE_OUT_OF_MEMORY);
    EXPECT_THAT(live, testing::IsEmpty());
  }
  EXPECT_GT(failing_allocation, 5);
}

TEST_F(Memory, AContextSurvivesEachAllocationFailing) {
  const fluorite_model* model = load(counted_options());
  for (const int nth : {1, 2}) {
    failing_allocation = allocations + nth;
    fluorite_context* context = nullptr;
    EXPECT_EQ(code_of(fluorite_context_create(model, &context)), FLUORITE_OUT_OF_MEMORY);
  }
  for (const int nth : {1, 2, 3}) {
    Caller caller(model);
    failing_allocation = allocations + nth;
    EXPECT_EQ(code_of(caller.run()), FLUORITE_OUT_OF_MEMORY);
    ASSERT_EQ(message_of(caller.run()), "");
    EXPECT_EQ(caller.y(), caller.expected_y());
  }
}

}  // namespace
}  // namespace fluorite::test
