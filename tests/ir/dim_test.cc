#include "ir/dim.h"

#include <gtest/gtest.h>

#include <limits>
#include <stdexcept>

#include "random_formula.h"

namespace fluorite {
namespace {

const Dim kA = Dim::symbol(0, "a");
const Dim kB = Dim::symbol(1, "b");

TEST(Dim, AgreesWithIntegerArithmetic) {
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    FormulaMaker make(seed, FormulaMaker::Leaves::kSymbols);
    const Formula formula = seed % 3 == 0 ? make.condition(3) : make.number(3);
    for (const Point& point : grid(-3, 4)) {
      const std::optional<int64_t> expected = formula.plain(point);
      if (!expected) continue;
      ASSERT_EQ(value_at(formula.dim, point), expected)
          << "seed " << seed << ": " << to_string(formula.dim) << " at "
          << testing::PrintToString(point);
    }
  }
}

TEST(Dim, ExactQuotientUndoesAProduct) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    FormulaMaker make(seed, FormulaMaker::Leaves::kSymbols);
    const Dim a = make.number(2).dim;
    const Dim b = make.number(2).dim;
    ASSERT_EQ(exact_quotient(a * b, b), b == 0 ? std::nullopt : std::optional(a))
        << "seed " << seed;
  }
  EXPECT_EQ(exact_quotient(kA * kB + 1, kB), std::nullopt);
}

TEST(Dim, EqualPolynomialsCompareEqual) {
  EXPECT_EQ((kA + kB) * (kA - kB), kA * kA - kB * kB);
  EXPECT_EQ(floor_div(4 * kA + 3, 2), 2 * kA + 1);
  EXPECT_EQ(floor_div(floor_div(kA, 2), 3), floor_div(kA, 6));
  EXPECT_EQ(max(kA, max(kB, kA)), max(kB, kA));
  EXPECT_EQ(equal(2 * kA, 1), 0);
}

TEST(Dim, BroadcastOfZeroAndOneIsZero) {
  EXPECT_EQ(value_at(broadcast(kA, kB), {0, 1}), 0);
  EXPECT_EQ(value_at(broadcast(kA, kB), {1, 0}), 0);
  EXPECT_EQ(value_at(broadcast(kA, kB), {1, 5}), 5);
}

TEST(Dim, StrideExistsOnlyAlongAffineAxes) {
  const Dim address = kA * Dim::axis(0) + floor_div(Dim::axis(1), 2);
  EXPECT_EQ(stride_along(address, 0), kA);
  EXPECT_EQ(stride_along(address, 1), std::nullopt);
  EXPECT_EQ(stride_along(address, 2), Dim(0));
}

TEST(Dim, OverflowThrows) {
  const Dim huge = std::numeric_limits<int64_t>::max();
  EXPECT_THROW(huge + 1, std::overflow_error);
  EXPECT_THROW(huge * (2 * kA), std::overflow_error);
}

TEST(Dim, PrintsAsAFormula) {
  EXPECT_EQ(to_string(2 * kA * kB - kB - 1), "2*a*b - b - 1");
  EXPECT_EQ(to_string(at_most(3, kA)), "(a >= 3)");
}

}  // namespace
}  // namespace fluorite
