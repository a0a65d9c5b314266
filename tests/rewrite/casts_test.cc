#include <fmt/format.h>

#include "matchers.h"

namespace fluorite {
namespace {

struct Type {
  const char* name;
  int code;
};

constexpr Type kF16{"float16", 10}, kBF16{"bfloat16", 16}, kF32{"float", 1}, kF64{"double", 11},
    kI8{"int8", 3}, kU8{"uint8", 2}, kI16{"int16", 5}, kU16{"uint16", 4}, kI32{"int32", 6},
    kI64{"int64", 7}, kFlag{"bool", 9};

std::string casts(Type source, const std::vector<Type>& steps) {
  std::string nodes = steps.empty() ? "y = Identity(x0)" : "";
  for (size_t k = 0; k < steps.size(); ++k) {
    const std::string result = k + 1 == steps.size() ? "y" : fmt::format("x{}", k + 1);
    nodes += fmt::format("{} = Cast <to = {}> (x{}) ", result, steps[k].code, k);
  }
  return fmt::format("model ({}[64] x0) => (float[] y) {{ {} }}", source.name, nodes);
}

TEST(RedundantCast, OnlyToTheSameType) {
  EXPECT_THAT(casts(kF32, {kF32, kF16, kF16}), RewritesTo("redundant_cast", casts(kF32, {kF16})));
  EXPECT_THAT(casts(kF16, {kBF16}), UnchangedBy("redundant_cast"));
}

TEST(RedundantCast, CastLikeLetsGoOfItsExample) {
  EXPECT_THAT(R"(
      before (float[N] x, int32[N] i) => (int32[N] y) {
        example = Neg(i)
        same = CastLike(x, x)
        y = CastLike(same, example)
      })",
              RewritesTo("redundant_cast", R"(
      after (float[N] x, int32[N] i) => (int32[N] y) { y = Cast <to = 6> (x) })"));
}

TEST(MergeCasts, WhereTheFirstLosesNothingThatTheSecondKeeps) {
  for (const auto& [source, middle, result] : std::vector<std::array<Type, 3>>{{kF16, kF32, kI32},
                                                                               {kI8, kF16, kF64},
                                                                               {kU8, kBF16, kF32},
                                                                               {kI32, kF64, kF32},
                                                                               {kU8, kI16, kF32},
                                                                               {kFlag, kI8, kF32},
                                                                               {kF32, kF16, kF16},
                                                                               {kI64, kU16, kI8}}) {
    EXPECT_THAT(casts(source, {middle, result}),
                RewritesTo("merge_casts", casts(source, {result})));
  }
  EXPECT_THAT(casts(kF16, {kF32, kF16}), RewritesTo("merge_casts", casts(kF16, {})));
}

TEST(MergeCasts, NeverThroughALossyType) {
  for (const auto& [source, middle, result] :
       std::vector<std::array<Type, 3>>{{kF32, kF16, kF32},
                                        {kF32, kI32, kF32},
                                        {kF64, kF32, kF16},
                                        {kF16, kBF16, kF32},
                                        {kI32, kF32, kI64},
                                        {kI16, kF16, kI32},
                                        {kI8, kU16, kI32},
                                        {kU8, kI8, kI16},
                                        {kI32, kI8, kFlag},
                                        {kI32, kFlag, kI8}}) {
    EXPECT_THAT(casts(source, {middle, result}), UnchangedBy("merge_casts"));
  }
}

}  // namespace
}  // namespace fluorite
