// Elementwise operators on integers and bools, and casts.

#include <algorithm>
#include <cstring>
#include <limits>

#include "support/fixtures.h"
#include "workbench.h"

namespace fluorite::test {
namespace {

// Holds every result exactly, or at least its low 64 bits.
using Wide = __int128;

Wide element(const Tensor& tensor, int64_t offset) {
  return dispatch(tensor.type(), [&](auto value) {
    std::memcpy(&value, tensor.bytes_at(offset).data(), sizeof value);
    return static_cast<Wide>(value);
  });
}

Tensor wrapped(ElementType type, const Array<Wide>& values) {
  Tensor tensor(type, values.shape);
  for (int64_t offset = 0; offset < tensor.size(); ++offset)
    tensor.set(offset, values.elements[offset]);
  return tensor;
}

// Small numbers, and those beside the ends of the type's range.
Tensor edge_values(ElementType type, const Shape& shape) {
  const Wide half = Wide{1} << (type.bits - 1);
  const std::vector<Wide> edges = {0,   1,         -1,       2,    -2,       7, -7,
                                   100, type.bits, half - 1, half, half + 1, 3};
  return wrapped(type, tabulate(shape, [&](const Index& at) {
                   return edges[ravel(at, shape) % edges.size()];
                 }));
}

struct Operation {
  std::string name;
  Wide (*exact)(Wide a, Wide b);
};

const std::vector<Operation> kArithmetic = {
    {"Add", [](Wide a, Wide b) { return a + b; }},
    {"Sub", [](Wide a, Wide b) { return a - b; }},
    {"Mul",
     [](Wide a, Wide b) -> Wide { return static_cast<uint64_t>(a) * static_cast<uint64_t>(b); }},
    {"Div", [](Wide a, Wide b) { return b == 0 ? 0 : a / b; }},
    {"Mod", [](Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; }},
    {"Mod <fmod = 1>", [](Wide a, Wide b) { return b == 0 ? 0 : a % b; }},
    {"Min", [](Wide a, Wide b) { return std::min(a, b); }},
    {"Max", [](Wide a, Wide b) { return std::max(a, b); }},
    {"BitwiseAnd", [](Wide a, Wide b) { return a & b; }},
    {"BitwiseOr", [](Wide a, Wide b) { return a | b; }},
    {"BitwiseXor", [](Wide a, Wide b) { return a ^ b; }},
};

const std::vector<Operation> kShifts = {
    {R"(BitShift <direction = "LEFT">)", [](Wide a, Wide b) { return b < 64 ? a << b : 0; }},
    {R"(BitShift <direction = "RIGHT">)", [](Wide a, Wide b) { return b < 64 ? a >> b : 0; }},
};

// A column `a` against a row `b`, so that every value meets every other.
class Pairs {
 public:
  explicit Pairs(ElementType type) : type_(type) {
    bench_.input("a", {"M", "1"}, type);
    bench_.input("b", {"N"}, type);
  }

  void binary(const Operation& operation, ElementType result) {
    bench_.expect(operation.name, {"a", "b"}, [=](const Tensors& inputs) {
      const Tensor& a = inputs.at("a");
      const Tensor& b = inputs.at("b");
      return BitEquals(wrapped(result, tabulate({a.size(), b.size()}, [&](const Index& at) {
                                 return operation.exact(element(a, at[0]), element(b, at[1]));
                               })));
    });
  }

  void unary(const std::string& name, Wide (*exact)(Wide), ElementType result) {
    bench_.expect(name, {"b"}, [=](const Tensors& inputs) {
      const Tensor& b = inputs.at("b");
      const auto at = [&](const Index& index) { return exact(element(b, index[0])); };
      return BitEquals(wrapped(result, tabulate(b.shape(), at)));
    });
  }

  void check(Target target) const {
    std::vector<Tensors> runs;
    for (const auto& [rows, columns] : {std::pair{0, 0}, {1, 1}, {13, 131}}) {
      runs.push_back({{"a", edge_values(type_, {rows, 1})}, {"b", edge_values(type_, {columns})}});
    }
    bench_.check(target, runs);
  }

 private:
  ElementType type_;
  Workbench bench_;
};

struct Width {
  std::string name;
  ElementType type;
};

using Integers = TargetCaseTest<Width>;

TEST_P(Integers, WrapAndNeverTrap) {
  const ElementType type = test_case().type;
  Pairs pairs(type);
  for (const Operation& operation : kArithmetic) pairs.binary(operation, type);
  pairs.binary({"Less", [](Wide a, Wide b) -> Wide { return a < b; }}, kBool);
  pairs.unary("Abs", [](Wide x) { return x < 0 ? -x : x; }, type);
  pairs.unary("Sign", [](Wide x) -> Wide { return (x > 0) - (x < 0); }, type);
  pairs.unary("BitwiseNot", [](Wide x) { return ~x; }, type);
  if (type.code == kDLInt) {
    pairs.unary("Neg", [](Wide x) { return -x; }, type);
  } else {
    for (const Operation& shift : kShifts) pairs.binary(shift, type);
  }
  const auto same = [](Wide x) { return x; };
  pairs.unary("Cast <to = 1>", same, kFloat32);
  pairs.unary("Cast <to = 5>", same, kInt16);
  pairs.unary("Cast <to = 9>", same, kBool);
  pairs.check(target());
}

const std::vector<Width> kWidths = {
    {"uint8", kUint8}, {"int32", kInt32}, {"int64", kInt64}, {"uint64", kUint64}};
FLUORITE_RUN_CASES_ON(Integers, host_and_cuda(), kWidths);

using Conversions = TargetTest;

TEST_P(Conversions, Logic) {
  Pairs pairs(kBool);
  pairs.binary({"And", [](Wide a, Wide b) { return a & b; }}, kBool);
  pairs.binary({"Or", [](Wide a, Wide b) { return a | b; }}, kBool);
  pairs.binary({"Xor", [](Wide a, Wide b) { return a ^ b; }}, kBool);
  pairs.binary({"Equal", [](Wide a, Wide b) -> Wide { return a == b; }}, kBool);
  pairs.unary("Not", [](Wide x) { return 1 - x; }, kBool);
  pairs.unary("Cast <to = 1>", [](Wide x) { return x; }, kFloat32);
  pairs.check(target());
}

TEST_P(Conversions, FloatsTruncateOrRoundToEven) {
  const auto gives = [](ElementType type, const std::vector<double>& values) {
    return [=](const Tensors&) { return BitEquals(Tensor(type, {7}, values)); };
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Workbench bench;
  const std::string x = bench.input("x", {"N"});
  bench.expect("Cast <to = 6>", {x}, gives(kInt32, {0, 0, 2, -2, 2049, 2051, 70000}));
  bench.expect("CastLike", {x, bench.integer(0)}, gives(kInt64, {0, 0, 2, -2, 2049, 2051, 70000}));
  const std::string whole = bench.node("Cast <to = 6>", {x});
  bench.expect("Add", {whole, whole}, gives(kInt32, {0, 0, 4, -4, 4098, 4102, 140000}));
  bench.expect("Cast <to = 2>", {bench.node("Cast <to = 7>", {x})},
               gives(kUint8, {0, 0, 2, 254, 1, 3, 112}));
  bench.expect("Cast <to = 9>", {x}, gives(kBool, {0, 1, 1, 1, 1, 1, 1}));
  bench.expect("Cast <to = 10>", {x},
               gives(kFloat16, {0, 0.5, 2.75, -2.75, 2048, 2052, kInfinity}));
  bench.expect("Cast <to = 11>", {bench.node("Cast <to = 16>", {x})},
               gives(kFloat64, {0, 0.5, 2.75, -2.75, 2048, 2048, 70144}));
  bench.check(target(), {{{x, Tensor(kFloat32, {7}, {0, 0.5, 2.75, -2.75, 2049, 2051, 70000})}}});
}

TEST_P(Conversions, PowerKeepsTheTypeOfItsBase) {
  const auto gives = [](const std::vector<double>& values) {
    return [=](const Tensors&) { return BitEquals(Tensor(kInt32, {5}, values)); };
  };
  Workbench bench;
  const std::string base = bench.input("base", {"N"}, kInt32);
  const std::string exponent = bench.input("exponent", {"N"}, kInt64);
  bench.expect("Pow", {base, exponent}, gives({1162261467, -8, 1, 0, -1}));
  bench.expect("Pow", {base, bench.constant(Tensor(kFloat32, {}, {5}))},
               gives({243, -32, 0, 32, -1}));
  bench.check(target(), {{{base, Tensor(kInt32, {5}, {3, -2, 0, 2, -1})},
                          {exponent, Tensor(kInt64, {5}, {19, 3, 0, -1, -3})}}});
}

FLUORITE_RUN_ON(Conversions, every_target());

}  // namespace
}  // namespace fluorite::test
