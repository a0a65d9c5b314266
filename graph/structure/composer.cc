#include "graph/structure/composer.h"

#include <algorithm>
#include <limits>

#include "graph/contents.h"
#include "graph/onnx/schema.h"
#include "graph/ops/arithmetic.h"
#include "graph/structure/composite.h"

namespace fluorite {
namespace {

constexpr int kOpset = 22;

}  // namespace

Composer::Composer(Tracer& tracer, const Node& whole)
    : tracer_(tracer),
      whole_(in_opset(whole, kOpset)),
      stem_(stem_of(tracer.graph(), whole) + "/") {
  whole_.opset = kOpset;
}

ValueId Composer::operator()(const std::string& op_type, const std::vector<ValueId>& inputs,
                             Attributes attributes) {
  Part part(tracer_, whole_, op_type, inputs);
  for (const auto& [name, value] : attributes) part.set(name, value);
  return part.add(stem_ + op_type);
}

ValueId Composer::integer(const Dim& scalar) {
  return tracer_.add_known(stem_ + "integer", {kInt64}, {scalar});
}

ValueId Composer::integers(const Shape& list) {
  return tracer_.add_known(stem_ + "integers", {kInt64, {std::ssize(list)}}, list);
}

ValueId Composer::like(ValueId other, double number) {
  Value value{.name = stem_ + "number", .type = {type(other).element}};
  set_contents(value, {Scalar::constant(value.type.element, number)->number});
  return tracer_.add_value(std::move(value));
}

ValueId Composer::positions(const Dim& count) {
  return (*this)("Range", {integer(0), integer(count), integer(1)});
}

ValueId Composer::cast(ValueId x, DType type) {
  if (this->type(x).element == type) return x;
  return (*this)("Cast", {x}, {{"to", int64_t{element_code(type)}}});
}

ValueId Composer::widen(ValueId x) { return cast(x, working_type(type(x).element)); }

ValueId Composer::reshape(ValueId x, const Shape& shape) {
  if (this->shape(x) == shape) return x;
  return (*this)("Reshape", {x, integers(shape)}, {{"allowzero", int64_t{1}}});
}

ValueId Composer::transpose(ValueId x, const Integers& order) {
  return std::ranges::is_sorted(order) ? x : (*this)("Transpose", {x}, {{"perm", order}});
}

ValueId Composer::slice(ValueId x, int64_t axis, const Dim& begin, const Dim& end,
                        const Dim& step) {
  return (*this)("Slice",
                 {x, integers({begin}), integers({end}), integers({axis}), integers({step})});
}

ValueId Composer::reverse(ValueId x, int64_t axis) {
  return slice(x, axis, -1, -std::numeric_limits<int64_t>::max(), -1);
}

ValueId Composer::concat(const std::vector<ValueId>& pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces.front() : (*this)("Concat", pieces, {{"axis", axis}});
}

ValueId Composer::at(ValueId x, int64_t axis, ValueId position) {
  return (*this)("Gather", {x, position}, {{"axis", axis}});
}

std::vector<ValueId> Composer::repeat(const Dim& count, const std::vector<ValueId>& carried,
                                      const Step& step) {
  return fluorite::repeat(tracer_, whole_, integer(count), carried, step);
}

}  // namespace fluorite
