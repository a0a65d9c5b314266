#include "ir/facts.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "random_formula.h"

namespace fluorite {
namespace {

using Leaves = FormulaMaker::Leaves;

const Dim kA = Dim::symbol(0, "a");
const Dim kB = Dim::symbol(1, "b");

Facts facts_about_extents() {
  Facts facts;
  facts.assume(in_range(kA, kMaxElements + 1));
  facts.assume(in_range(kB, kMaxElements + 1));
  return facts;
}

// Assumes random conditions, and drops the points where they fail.
void assume_at_random(Facts& facts, std::vector<Point>& points, FormulaMaker& make, int count) {
  for (int assumed = 0; assumed < count; ++assumed) {
    const Formula condition = make.condition(1);
    const auto fails = [&](const Point& point) { return condition.plain(point) != 1; };
    if (std::ranges::all_of(points, fails)) continue;
    facts.assume(condition.dim);
    std::erase_if(points, fails);
  }
}

// A proof is a simplification to 1, so this covers proofs too.
void check_sound(const Facts& facts, const std::vector<Point>& points, FormulaMaker& make) {
  for (int round = 0; round < 4; ++round) {
    const Formula formula = round % 2 == 0 ? make.number(3) : make.condition(2);
    const Dim simple = facts.simplify(formula.dim);
    const Interval range = facts.range(formula.dim);
    for (const Point& point : points) {
      const std::optional<int64_t> expected = formula.plain(point);
      if (!expected) continue;
      ASSERT_TRUE(value_at(simple, point) == expected &&
                  std::clamp(*expected, range.least, range.most) == expected)
          << to_string(formula.dim) << " is " << *expected << " at "
          << testing::PrintToString(point) << ", but became " << to_string(simple) << " within "
          << range.least << ":" << range.most;
    }
  }
}

TEST(Facts, AreSoundAboutAnyIntegers) {
  for (uint32_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    FormulaMaker make(seed, Leaves::kSymbols);
    Facts facts;
    std::vector<Point> points = grid(-3, 4);
    assume_at_random(facts, points, make, 3);
    check_sound(facts, points, make);
  }
}

TEST(Facts, AreSoundAboutExtents) {
  for (uint32_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    FormulaMaker make(seed, Leaves::kSymbols);
    Facts facts = facts_about_extents();
    std::vector<Point> points = grid(0, 7);
    assume_at_random(facts, points, make, 2);
    check_sound(facts, points, make);
  }
}

TEST(Facts, AreSoundInsideALoop) {
  const Facts outer = facts_about_extents();
  for (uint32_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Formula extent = FormulaMaker(~seed, Leaves::kSymbols).number(2);
    std::vector<Point> points = grid(0, 4, 5);
    std::erase_if(points, [&](const Point& point) { return extent.plain(point) <= point.back(); });
    if (points.empty()) continue;
    Facts facts = Facts::within(outer);
    facts.assume_axes({extent.dim});
    FormulaMaker make(seed, Leaves::kSymbolsAndAxis);
    check_sound(facts, points, make);
  }
}

TEST(Facts, EqualityEliminatesTheNewestSymbol) {
  Facts facts = facts_about_extents();
  facts.assume(equal(kA, kB));
  EXPECT_EQ(facts.simplify(kA + kB), 2 * kA);
}

TEST(Facts, BoundsDecideExtremaAndConditions) {
  Facts facts = facts_about_extents();
  EXPECT_FALSE(facts.proves(less(0, 2 * kA - 1)));
  facts.assume(less(0, kA));
  EXPECT_TRUE(facts.proves(less(0, 2 * kA - 1)));
  EXPECT_TRUE(facts.proves(at_most(kB, kA * kB)));
  EXPECT_EQ(facts.simplify(min(kA, 1)), 1);
}

TEST(Facts, RowMajorAddressesSplitBackIntoAxes) {
  Facts facts = facts_about_extents();
  facts.assume_axes({kA, kB});
  const Dim address = Dim::axis(0) * kB + Dim::axis(1);
  EXPECT_EQ(facts.simplify(floor_div(address, kB)), Dim::axis(0));
  EXPECT_EQ(facts.simplify(floor_mod(address, kB)), Dim::axis(1));
  EXPECT_TRUE(facts.proves(in_range(address, kA * kB)));
}

TEST(Facts, InnerAssumptionsStayInside) {
  const Facts outer = facts_about_extents();
  Facts inner = Facts::within(outer);
  inner.assume(equal(kA, 3));
  EXPECT_EQ(inner.simplify(max(kA * kB, 0)), 3 * kB);
  EXPECT_EQ(outer.simplify(kA), kA);
}

}  // namespace
}  // namespace fluorite
