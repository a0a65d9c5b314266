#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include "affine_plan.h"

namespace fluorite::test {
namespace {

using testing::Each;

constexpr int64_t kCostly = 1'000'000;

// What the routines of a test's own launches do. `kCall` tells the calls apart.
std::function<void(int call, void* scratch, int32_t task)> on_task;

template <int kCall>
void forward(const fluorite_frame*, void* scratch, int32_t begin, int32_t end) {
  for (int32_t task = begin; task < end; ++task) on_task(kCall, scratch, task);
}

class Threads : public LoadedPlan {
 protected:
  static void launch(Caller& caller, const std::vector<fluorite_call>& calls) {
    run_instead = [&](auto* frame) { fluorite_launch(frame, calls.data(), calls.size()); };
    EXPECT_EQ(message_of(caller.run()), "");
    run_instead = nullptr;
  }

  // Returns only if `count` threads are in the launch at once. Gives their scratch.
  static std::set<char*> gather_threads(Caller& caller, int count) {
    std::latch all_present(count);
    std::vector<char*> scratch(count);
    on_task = [&](int, void* mine, int32_t task) {
      scratch[task] = static_cast<char*>(mine);
      all_present.arrive_and_wait();
    };
    launch(caller, {{forward<0>, count, kCostly}});
    return {scratch.begin(), scratch.end()};
  }
};

// The scheduler's letter for each worker: 'R' if it is running and 'S' if asleep.
std::string worker_states() {
  std::string states;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(thread.path() / "stat") >> id >> name >> state;
    if (name == "(fluorite)") states += state;
  }
  return states;
}

TEST_F(Threads, RunEveryTaskOnceWhateverTheCosts) {
  std::mt19937 random(1);
  const auto any_of = [&](std::vector<int64_t> values) { return values[random() % values.size()]; };
  for (const int threads : {1, 2, 3, 8}) {
    Caller caller(load({.threads = threads}));
    for (int round = 0; round < 1500; ++round) {
      std::vector<fluorite_call> calls;
      std::vector<std::vector<int>> visits;
      for (fluorite_routine* routine : {forward<0>, forward<1>, forward<2>}) {
        calls.push_back({routine, any_of({0, 1, 2, 3, 7, 64, 1009}),
                         any_of({0, 1, 999, 4001, 77777, kCostly, INT64_MAX})});
        visits.emplace_back(calls.back().tasks);
      }
      on_task = [&](int call, void*, int32_t task) { ++std::atomic_ref(visits[call].at(task)); };
      launch(caller, calls);
      ASSERT_THAT(visits, Each(Each(1))) << threads << " threads, round " << round;
    }
  }
}

TEST_F(Threads, EachHaveTheirOwnAlignedScratch) {
  Caller caller(load({.threads = 4}));
  const std::set<char*> scratch = gather_threads(caller, 4);
  EXPECT_EQ(scratch.size(), 4);
  const char* free_from = nullptr;
  for (const char* start : scratch) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % FLUORITE_ALIGNMENT, 0);
    EXPECT_TRUE(std::less_equal()(free_from, start));
    free_from = start + kScratchBytes;
  }
}

TEST_F(Threads, AreNotStartedForCheapWork) {
  Caller caller(load({.threads = 4}));
  int tasks = 0;
  on_task = [&](int, void*, int32_t) { ++tasks; };
  launch(caller, {{forward<0>, 100, 1000}});
  EXPECT_EQ(tasks, 100);
  EXPECT_EQ(worker_states(), "");
}

TEST_F(Threads, SleepWhenIdleAndAllWakeAgain) {
  Caller caller(load({.threads = 4}));
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(gather_threads(caller, 4).size(), 4);
    while (worker_states() != "SSS") std::this_thread::yield();
  }
}

TEST_F(Threads, DefaultToTheAffinityMask) {
  std::jthread([&] {
    cpu_set_t one_cpu = {};
    CPU_SET(sched_getcpu(), &one_cpu);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    Caller caller(load());
    int64_t threads = 0;
    run_instead = [&](auto* frame) { threads = frame->threads; };
    EXPECT_EQ(message_of(caller.run()), "");
    EXPECT_EQ(threads, 1);
  }).join();
}

TEST_F(Threads, GiveWayToTheCallersExecutor) {
  std::vector<size_t> counts;
  const auto backwards = [](void* user, size_t count, fluorite_task* task, void* closure) {
    static_cast<std::vector<size_t>*>(user)->push_back(count);
    while (count > 0) task(closure, --count);
  };
  Caller caller(load({.threads = 3, .executor = {backwards, &counts}}));
  caller.resize(1000);
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_EQ(caller.y(), caller.expected_y());
  EXPECT_THAT(counts, testing::ElementsAre(3, 3));
  EXPECT_EQ(worker_states(), "");
}

bool runs_correctly(Caller& caller, int64_t length) {
  caller.resize(length);
  return message_of(caller.run()).empty() && caller.y() == caller.expected_y();
}

TEST_F(Threads, ServeManyContextsAtOnce) {
  const fluorite_model* model = load({.threads = 3});
  std::vector<std::jthread> callers;
  for (int i = 0; i < 8; ++i) {
    callers.emplace_back([model, i] {
      Caller caller(model);
      for (int round = 0; round < 500; ++round) ASSERT_TRUE(runs_correctly(caller, round * i));
    });
  }
}

TEST_F(Threads, StartAgainInAChildForkedWhileTheyWereBusy) {
  const fluorite_model* model = load({.threads = 3});
  const std::jthread busy([model](const std::stop_token& stop) {
    for (Caller caller(model); !stop.stop_requested();) ASSERT_TRUE(runs_correctly(caller, 20000));
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      bool is_right = true;
      if (round % 2 == 0) {  // The others free a model that they have not run.
        Caller caller(model);
        is_right = runs_correctly(caller, 5000) && gather_threads(caller, 3).size() == 3;
      }
      unload();
      _exit(is_right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace fluorite::test
