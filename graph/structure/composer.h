#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "graph/structure/loop.h"
#include "graph/structure/part.h"

namespace fluorite {

// Spells a composite operator out in others, all of one recent opset. Shape operands are formulas
// that no node computes, so the result can be compiled but not exported.
class Composer {
 public:
  using Attributes = std::initializer_list<std::pair<const char*, Attribute>>;

  Composer(Tracer& tracer, const Node& whole);

  TensorType type(ValueId x) const { return tracer_.type(x); }
  Shape shape(ValueId x) const { return type(x).shape; }

  ValueId operator()(const std::string& op_type, const std::vector<ValueId>& inputs,
                     Attributes attributes = {});

  ValueId integer(const Dim& scalar);
  ValueId integers(const Shape& list);
  // A scalar in the type of `other`.
  ValueId like(ValueId other, double number);
  // 0, 1 and so on.
  ValueId positions(const Dim& count);

  ValueId cast(ValueId x, DType type);
  // To the type in which it is computed with.
  ValueId widen(ValueId x);
  ValueId reshape(ValueId x, const Shape& shape);
  ValueId transpose(ValueId x, const Integers& order);
  ValueId slice(ValueId x, int64_t axis, const Dim& begin, const Dim& end, const Dim& step = 1);
  ValueId reverse(ValueId x, int64_t axis);
  ValueId concat(const std::vector<ValueId>& pieces, int64_t axis);
  // The slice at a scalar position, without that axis.
  ValueId at(ValueId x, int64_t axis, ValueId position);

  // As fluorite::repeat.
  std::vector<ValueId> repeat(const Dim& count, const std::vector<ValueId>& carried,
                              const Step& step);

 private:
  Tracer& tracer_;
  Node whole_;
  std::string stem_;
};

}  // namespace fluorite
