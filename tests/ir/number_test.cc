#include "ir/number.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>

namespace fluorite {
namespace {

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

int64_t integer(Op op, DType type, int64_t a, int64_t b) {
  return std::get<int64_t>(compute(op, type, std::array<Number, 2>{a, b}));
}

double real(Op op, DType type, double a, double b) {
  return std::get<double>(compute(op, type, std::array<Number, 2>{a, b}));
}

TEST(Number, IntegersWrap) {
  EXPECT_EQ(integer(Op::kAdd, kInt8, 127, 1), -128);
  EXPECT_EQ(integer(Op::kSub, kUInt8, 0, 1), 255);
  EXPECT_EQ(integer(Op::kMul, kInt32, 65536, 65537), 65536);
  EXPECT_EQ(integer(Op::kDiv, kInt64, kLeast, -1), kLeast);
  EXPECT_EQ(integer(Op::kShiftLeft, kUInt8, 1, 8), 0);
}

TEST(Number, DivisionTruncatesAndNeverTraps) {
  EXPECT_EQ(integer(Op::kDiv, kInt32, -7, 2), -3);
  EXPECT_EQ(integer(Op::kMod, kInt32, -7, 2), 1);
  EXPECT_EQ(integer(Op::kMod, kInt32, 7, -2), -1);
  EXPECT_EQ(integer(Op::kRem, kInt32, -7, 2), -1);
  for (const Op op : {Op::kDiv, Op::kMod, Op::kRem}) EXPECT_EQ(integer(op, kInt32, 7, 0), 0);
}

TEST(Number, Uint64UsesItsTopBit) {
  EXPECT_EQ(integer(Op::kLess, kUInt64, 1, -1), 1);
  EXPECT_EQ(convert(kLeast, kFloat64, kUInt64), Number(0x1p63));
}

TEST(Number, FloatsRoundToTheirOwnType) {
  EXPECT_EQ(real(Op::kAdd, kFloat32, 0x1p24, 1), 0x1p24);
  EXPECT_EQ(real(Op::kAdd, kFloat16, 2048, 3), 2052);
  EXPECT_EQ(real(Op::kAdd, kBFloat16, 256, 1), 256);
  EXPECT_TRUE(std::isinf(real(Op::kMul, kFloat16, 300, 300)));
}

TEST(Number, ExtremaPropagateNaN) {
  for (const Op op : {Op::kMin, Op::kMax}) {
    EXPECT_TRUE(std::isnan(real(op, kFloat32, kNaN, 1)));
    EXPECT_TRUE(std::isnan(real(op, kFloat32, 1, kNaN)));
  }
}

TEST(Number, CastsTruncateExceptToBool) {
  EXPECT_EQ(convert(-2.9, kInt32), Number(int64_t{-2}));
  EXPECT_EQ(convert(0.5, kBool), Number(int64_t{1}));
  EXPECT_EQ(convert(int64_t{256}, kBool), Number(int64_t{1}));
}

TEST(Number, SurvivesBeingStored) {
  for (const DType type :
       {kBool, kInt8, kUInt16, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64}) {
    const Number value = convert(int64_t{-3}, type);
    std::vector<std::byte> data(type.bytes());
    append_number(data, type, value);
    EXPECT_EQ(read_number(data, type, 1), value) << to_string(type);
  }
}

}  // namespace
}  // namespace fluorite
