#include "ir/interpreter.h"

#include <gtest/gtest.h>

namespace fluorite {
namespace {

using Elements = std::vector<Element>;

const Dim kN = Dim::symbol(0, "N");
const Dim kI = Dim::axis(0);

Elements numbers(const std::vector<Number>& values) { return {values.begin(), values.end()}; }

Scalar input_at(const Dim& position, const Dim& when = 1) {
  return Scalar::load(kInt64, {.buffer = 0, .shape = {3}, .index = {position}}, when);
}

Scalar integer(int64_t value) { return Scalar::constant(kInt64, value); }

// Fills a vector of `size` elements with `value`, whose loads read `input`.
std::optional<Elements> run(int64_t size, const Scalar& value, const Elements& input) {
  const Stage stage{.extents = {size}, .value = value, .store = {1, {size}, {kI}}};
  Facts facts;
  facts.assume(at_most(0, kN));
  const ElementSource source = [&](BufferId, int64_t address) { return input.at(address); };
  return interpret({&stage, 1}, size, source, facts);
}

TEST(Interpreter, FollowsIndices) {
  EXPECT_EQ(run(3, input_at(2 - kI) * integer(10), numbers({1, 2, 3})), numbers({30, 20, 10}));
}

TEST(Interpreter, FollowsOffsets) {
  const Scalar gathered = Scalar::load_offset(kInt64, {0, {3}, {0}}, input_at(kI));
  EXPECT_EQ(run(3, gathered, numbers({2, 0, 1})), numbers({1, 2, 0}));
}

TEST(Interpreter, SkipsLoadsThatDoNotHappen) {
  const Dim inside = in_range(kI - 1, 3);
  const Scalar padded = select(inside, input_at(kI - 1, inside), integer(9));
  EXPECT_EQ(run(5, padded, numbers({1, 2, 3})), numbers({9, 1, 2, 3, 9}));
}

TEST(Interpreter, ComputesWithFormulas) {
  const Elements halves = {2 * kN, Number(int64_t{-3}), floor_div(kN, 2)};
  EXPECT_EQ(run(3, input_at(kI) / integer(2), {4 * kN, Number(int64_t{-7}), kN}), halves);
}

TEST(Interpreter, GivesConstantFormulasAsNumbers) {
  EXPECT_EQ(run(1, input_at(0) - input_at(1), {kN + 2, kN}), numbers({2}));
}

TEST(Interpreter, PassesNoFormulaThroughAFloat) {
  EXPECT_EQ(run(1, cast(kInt64, cast(kFloat32, input_at(0))), {kN}), std::nullopt);
}

TEST(Interpreter, NeedsConstantAddresses) {
  EXPECT_EQ(run(1, input_at(kN), numbers({1, 2, 3})), std::nullopt);
}

}  // namespace
}  // namespace fluorite
