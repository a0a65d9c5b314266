#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/dim.h"
#include "ir/dtype.h"

namespace fluorite {

// An index into Program::buffers.
using BufferId = size_t;

// One element of a buffer that is viewed as a row-major tensor. Views of one buffer may differ in
// shape, which is all that a reshape is.
struct Access {
  BufferId buffer = 0;
  Shape shape;
  Index index;  // Each entry is within its extent wherever the access happens.

  Dim address() const;
  bool operator==(const Access&) const = default;
};

// A constant of any element type. Unsigned and narrow values keep their bits; bools are 0 or 1.
using Number = std::variant<int64_t, double>;

// Floats follow IEEE 754 and round to their own type after each operation. Integers wrap.
enum class Op : uint8_t {
  kConstant,
  kDim,      // An int64.
  kLoad,     // Its optional operand, an int64, is added to the address.
  kReduced,  // The result of the stage's reduction.
  kCast,     // Float to integer truncates. To bool is `!= 0`.
  kBitCast,  // Between types of one size, neither of them bool.

  kNeg,
  kAbs,
  kNot,  // Logical on bools, bitwise on integers. So are kAnd, kOr and kXor.

  // On floats only.
  kFloor,
  kCeil,
  kRound,  // Ties go to even.
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kErf,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,

  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers truncate. They give 0 for a zero divisor, as they do in kMod and kRem.
  kMod,  // Integers only. Takes the divisor's sign.
  kRem,  // Takes the dividend's sign.
  kPow,
  kMin,  // NaN if either operand is. So is kMax.
  kMax,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,  // Unsigned only. A shift by the width or more gives 0.
  kShiftRight,
  kDotBytes,  // Of int32: the sum of four products, of the first's bytes unsigned and the second's
              // signed.

  kEqual,
  kLess,
  kLessEqual,

  kSelect,
};

std::string_view to_string(Op op);

struct ScalarNode;

// An immutable, typed expression for one element. Copies share their nodes.
class Scalar {
 public:
  explicit Scalar(ScalarNode node);

  // `value` is converted to `type`.
  static Scalar constant(DType type, Number value);
  static Scalar of(const Dim& value);
  // Touches memory only where `when` holds, and has some arbitrary value elsewhere.
  static Scalar load(DType type, Access access, Dim when = 1);
  // Reads `offset` elements past `access`. The caller makes sure that this is in the buffer.
  static Scalar load_offset(DType type, Access access, Scalar offset);
  static Scalar reduced(DType type);

  const ScalarNode& operator*() const { return *node_; }
  const ScalarNode* operator->() const { return node_.get(); }
  DType type() const;

 private:
  std::shared_ptr<const ScalarNode> node_;
};

struct ScalarNode {
  Op op = Op::kConstant;
  DType type;
  std::vector<Scalar> operands;
  Number number;                 // Of a constant.
  Dim dim;                       // A kDim's value, or a load's condition.
  std::optional<Access> access;  // Of a load.

  // The access, of a node that is a load.
  const Access& loaded() const;
};

// Operands have one type.
Scalar apply(Op op, const Scalar& operand);
Scalar apply(Op op, const Scalar& a, const Scalar& b);
Scalar cast(DType type, const Scalar& value);
Scalar bit_cast(DType type, const Scalar& value);
Scalar select(const Scalar& condition, const Scalar& then, const Scalar& otherwise);
Scalar select(const Dim& condition, const Scalar& then, const Scalar& otherwise);

inline Scalar operator-(const Scalar& a) { return apply(Op::kNeg, a); }
inline Scalar operator+(const Scalar& a, const Scalar& b) { return apply(Op::kAdd, a, b); }
inline Scalar operator-(const Scalar& a, const Scalar& b) { return apply(Op::kSub, a, b); }
inline Scalar operator*(const Scalar& a, const Scalar& b) { return apply(Op::kMul, a, b); }
inline Scalar operator/(const Scalar& a, const Scalar& b) { return apply(Op::kDiv, a, b); }
inline Scalar operator<(const Scalar& a, const Scalar& b) { return apply(Op::kLess, a, b); }
inline Scalar operator>(const Scalar& a, const Scalar& b) { return apply(Op::kLess, b, a); }
// On bools. Both operands are always evaluated.
inline Scalar operator!(const Scalar& a) { return apply(Op::kNot, a); }
inline Scalar operator&&(const Scalar& a, const Scalar& b) { return apply(Op::kAnd, a, b); }
inline Scalar operator||(const Scalar& a, const Scalar& b) { return apply(Op::kOr, a, b); }

// About how many vector instructions the arithmetic under `root` takes.
int64_t work_of(const Scalar& root);

// Every distinct node under `roots`, operands first.
std::vector<Scalar> nodes_of(const std::vector<Scalar>& roots);

// Rebuilds `root` from the leaves up, passing each node, with its new operands, through `change`.
// Nodes that come out equal are shared.
Scalar transform(const Scalar& root, const std::function<Scalar(ScalarNode)>& change);

// `value`, touching memory only where `condition` holds.
Scalar only_when(const Scalar& value, const Dim& condition);

// Passes every Dim in `root` through `change`.
Scalar transform_dims(const Scalar& root, const std::function<Dim(const Dim&)>& change);
Access transform_dims(Access access, const std::function<Dim(const Dim&)>& change);

}  // namespace fluorite
