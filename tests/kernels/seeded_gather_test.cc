#include "seeded_gather.h"

#include <fmt/format.h>

#include <set>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/random.h"

namespace fluorite::test {
namespace {

// Cases share a model, because linking a library costs more than compiling a gather.
constexpr int kBatchSize = 10;

struct Batch {
  std::string name;
  int first_seed;

  std::vector<SeededGather> cases() const {
    std::vector<SeededGather> cases;
    for (int i = 0; i < kBatchSize; ++i) cases.push_back(seeded_gather(first_seed + i));
    return cases;
  }
};

std::vector<Batch> batches() {
  std::vector<Batch> batches;
  for (int seed = 0; seed < kSeededGathers; seed += kBatchSize) {
    batches.push_back({fmt::format("seeds_{}_to_{}", seed, seed + kBatchSize - 1), seed});
  }
  return batches;
}

using SeededGathers = TargetCaseTest<Batch>;
FLUORITE_RUN_CASES_ON(SeededGathers, host_and_cuda(), batches());

TEST_P(SeededGathers, AreOneKernelEach) {
  for (const SeededGather& seeded : test_case().cases()) {
    const std::string text = gather_model(seeded.gather);
    SCOPED_TRACE(text);
    expect_one_kernel_and_no_intermediate(text, target());
  }
}

TEST_P(SeededGathers, AreBitExact) {
  const std::vector<SeededGather> cases = test_case().cases();
  ModelBuilder builder;
  std::vector<std::string> output_names;
  for (const SeededGather& seeded : cases)
    output_names.push_back(add_gather(builder, seeded.gather));
  Model model(builder.text(), target());

  Random random;
  for (int run = 0; run < kRunsPerGather; ++run) {
    Tensors inputs;
    for (const auto& [gather, runs] : cases) {
      for (size_t branch = 0; branch < gather.branches.size(); ++branch) {
        inputs.emplace(gather.input_name(branch), random.bits(runs[run][branch]));
      }
    }
    const Tensors outputs = model.run(inputs);
    for (size_t i = 0; i < cases.size(); ++i) {
      EXPECT_THAT(outputs.at(output_names[i]), BitEquals(expected_gather(cases[i].gather, inputs)))
          << "in run " << run << " of\n"
          << gather_model(cases[i].gather);
    }
  }
}

// Guards the generator: a change to it must not quietly narrow what the seeds cover.
TEST(SeededGather, CoversThePattern) {
  std::set<std::vector<int64_t>> permutations;
  std::set<std::tuple<Spelling, ShapeForm, bool>> spellings;
  std::set<int64_t> flatten_axes, concat_axes, branch_counts;
  for (int seed = 0; seed < kSeededGathers; ++seed) {
    const auto [gather, runs] = seeded_gather(seed);
    concat_axes.insert(gather.concat_axis);
    branch_counts.insert(std::ssize(gather.branches));
    for (const Branch& branch : gather.branches) {
      permutations.insert(branch.permutation);
      spellings.emplace(branch.spelling, branch.shape_form, /*static*/ runs[0] == runs[1]);
      if (branch.spelling == Spelling::kFlatten) flatten_axes.insert(branch.flatten_axis);
    }
  }
  EXPECT_EQ(permutations.size(), 2 + 6 + 24 + 120);
  EXPECT_EQ(spellings.size(), 5 * 4 * 2);
  EXPECT_THAT(flatten_axes, testing::ElementsAre(-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5));
  EXPECT_THAT(concat_axes, testing::ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(branch_counts, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
}

}  // namespace
}  // namespace fluorite::test
