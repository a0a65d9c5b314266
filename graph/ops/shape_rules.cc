#include "graph/ops/shape_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace fluorite {
namespace {

// Whether `whole` came from broadcasting `part` with something, and so has been checked against it.
bool absorbs(const Dim& whole, const Dim& part) {
  const Atom* atom = whole.atom();
  return atom && atom->kind == Atom::Kind::kBroadcast && broadcast(whole, part) == whole;
}

Dim are_compatible(const Dim& a, const Dim& b) {
  if (absorbs(a, b) || absorbs(b, a)) return 1;
  return either(equal(a, b), either(equal(a, 1), equal(b, 1)));
}

}  // namespace

TensorType same_type(const OpView& op) { return op.input_type(0); }

Shape join(std::initializer_list<Shape> pieces) {
  Shape joined;
  for (const Shape& piece : pieces) joined.insert(joined.end(), piece.begin(), piece.end());
  return joined;
}

Shape slice(const Shape& shape, size_t begin, size_t end) {
  const auto part = std::span(shape).subspan(begin, end - begin);
  return {part.begin(), part.end()};
}

Shape slice(const Shape& shape, size_t begin) { return slice(shape, begin, shape.size()); }

Integers first_axes(size_t count) {
  Integers list(count);
  std::iota(list.begin(), list.end(), 0);
  return list;
}

Dim progression_length(const Dim& first, const Dim& stop, const Dim& step) {
  const Dim length =
      select(less(0, step), ceil_div(stop - first, step), ceil_div(first - stop, -step));
  return max(length, 0);
}

std::pair<Shape, size_t> along_optional_axis(const OpView& op) {
  const Shape shape = op.input_shape(0);
  const std::optional<int64_t> axis = op.attribute<int64_t>("axis");
  if (!axis) return {{product(shape)}, 0};
  return {shape, op.axis(*axis, shape.size())};
}

Shape broadcast_shapes(const OpView& op, const Shape& a, const Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  const Shape left = join({Shape(rank - a.size(), 1), a});
  const Shape right = join({Shape(rank - b.size(), 1), b});
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (left[axis] == right[axis] || left[axis] == 1 || right[axis] == 1) {
      result.push_back(broadcast(left[axis], right[axis]));
      continue;
    }
    const Dim x = op.simplify(left[axis]);
    const Dim y = op.simplify(right[axis]);
    op.require(are_compatible(x, y),
               {"the shapes {} and {} do not broadcast: {} meets {}", {a, b, x, y}},
               "make those extents equal, or one of them 1");
    if (op.proves(not_equal(x, 1))) {
      result.push_back(x);
    } else {
      result.push_back(op.proves(not_equal(y, 1)) ? y : broadcast(x, y));
    }
  }
  return result;
}

Index broadcast_index(const OpView& op, const Shape& own, const Shape& whole, const Index& at) {
  const size_t missing = at.size() - own.size();
  const Shape result = slice(whole, missing);
  Index index = slice(at, missing);
  for (size_t axis = 0; axis < own.size(); ++axis) {
    if (op.proves(not_equal(own[axis], 1))) continue;
    // Where it is not known until run time, the stride is: 0 if the extent is stretched.
    index[axis] *= own[axis] == 1 ? 0 : op.simplify(equal(own[axis], result[axis]));
  }
  return index;
}

Scalar load_broadcast(const OpView& op, size_t input, const Index& at) {
  return op.load(input, broadcast_index(op, op.input_shape(input), op.output_type().shape, at));
}

void require_shape(const OpView& op, size_t input, const Shape& expected) {
  const Shape actual = op.input_shape(input);
  const auto require = [&](const Dim& condition) {
    op.require(
        condition,
        {"'{}' has the shape {}, where {} is needed", {op.input_name(input), actual, expected}},
        "make its shape agree with the node's other inputs");
  };
  require(actual.size() == expected.size());
  for (size_t axis = 0; axis < actual.size(); ++axis) require(equal(actual[axis], expected[axis]));
}

void require_broadcasts_to(const OpView& op, size_t input, const Shape& whole) {
  const Shape own = op.input_shape(input);
  const auto require = [&](const Dim& condition) {
    op.require(condition,
               {"'{}' has the shape {}, which does not broadcast to {}",
                {op.input_name(input), own, whole}},
               "give it the last of those extents, or 1 in their place");
  };
  require(own.size() <= whole.size());
  const Shape last = slice(whole, whole.size() - own.size());
  for (size_t axis = 0; axis < own.size(); ++axis) {
    require(either(equal(own[axis], last[axis]), equal(own[axis], 1)));
  }
}

void require_single_element(const OpView& op, size_t input) {
  const TensorType type = op.input_type(input);
  op.require(equal(type.size(), 1), {"'{}' has the shape {}", {op.input_name(input), type.shape}},
             "make it a scalar");
}

void require_length(const OpView& op, std::string_view name, size_t length, size_t expected) {
  if (length == expected) return;
  op.reject({.cause = fmt::format("'{}' has {} entries", name, length),
             .remedy = fmt::format("give it {}, to fit the node's other inputs", expected)});
}

void require_at_least(const OpView& op, std::string_view name, const Shape& list, int64_t least) {
  for (const Dim& entry : list) {
    op.require(at_most(least, entry), {"'{}' is {}", {std::string(name), list}},
               fmt::format("keep each of its entries at least {}", least));
  }
}

}  // namespace fluorite
