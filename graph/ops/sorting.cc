// Operators that sort. NaN comes after every number.

#include <fmt/format.h>

#include <utility>

#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/ordering.h"
#include "graph/ops/shape_rules.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

// Each element of a slice is another comparison in the kernels.
constexpr int64_t kMaxSliceElements = 16;

Scalar is_less(const Scalar& a, const Scalar& b) {
  if (!a.type().is_float()) return a < b;
  return apply(Op::kEqual, a, a) && !apply(Op::kLessEqual, b, a);
}

size_t top_axis(const OpView& op) {
  return op.axis(op.integer("axis", -1), op.input_type(0).rank());
}

std::vector<TensorType> top_k_types(const OpView& op) {
  if (op.has_input(1)) require_single_element(op, 1);
  const Dim k = op.has_input(1) ? op.dims(1).front() : op.integer("k", 0);
  TensorType values = op.input_type(0);
  Dim& extent = values.shape[top_axis(op)];
  op.require(in_range(k, extent + 1), {"K is {}, but its axis has {} elements", {k, extent}},
             "keep K from 0 to that number");
  extent = k;
  return {values, {kInt64, values.shape}};
}

std::vector<Scalar> top_k_elements(const OpView& op) {
  const Shape shape = op.input_shape(0);
  const size_t axis = top_axis(op), last = shape.size() - 1;
  const Shape rows = join({slice(shape, 0, axis), slice(shape, axis + 1)});
  const Index all = axes(shape.size());
  const Scalar moved = op.load(0, join({axes(axis), {all.back()}, slice(all, axis, last)}));
  const Array keys =
      (axis == last ? op.input_array(0) : op.tabulate(join({rows, {shape[axis]}}), moved))
          .viewed_as({product(rows), shape[axis]});
  const auto key = [&](const Dim& row, const Scalar& position) {
    return keys.pick({row, 0}, 1, position);
  };
  const Array order = sorted_positions(op, product(rows), shape[axis], op.output_type().shape[axis],
                                       [&](const Dim& row, const Scalar& a, const Scalar& b) {
                                         return op.flag("largest", true)
                                                    ? is_less(key(row, b), key(row, a))
                                                    : is_less(key(row, a), key(row, b));
                                       });
  const Dim row =
      Access{.shape = rows, .index = join({axes(axis), slice(all, axis + 1)})}.address();
  const Scalar position = order({row, all[axis]});
  return {key(row, position), cast(kInt64, position)};
}

std::vector<TensorType> unique_types(const OpView& op) {
  auto [shape, axis] = along_optional_axis(op);
  const Dim length = std::exchange(shape[axis], 1);
  if (product(shape).constant().value_or(kMaxElements) > kMaxSliceElements) {
    throw Unsupported(
        describe(op.node()),
        {.cause = "it compares slices of the shape " + to_string(shape),
         .remedy = fmt::format("give them a fixed size of at most {}", kMaxSliceElements)});
  }
  shape[axis] = op.count();
  const TensorType per_slice{kInt64, {op.count()}};
  return {{op.input_type(0).element, shape}, per_slice, {kInt64, {length}}, per_slice};
}

// Compares slices of the data, viewed as [before, slice, after], by their first difference.
Scalar slice_precedes(const Array& data, const Scalar& a, const Scalar& b) {
  Scalar result = Scalar::constant(kBool, int64_t{0});
  for (int64_t before = data.shape()[0].constant().value(); before-- > 0;) {
    for (int64_t after = data.shape()[2].constant().value(); after-- > 0;) {
      const Scalar x = data.pick({before, 0, after}, 1, a), y = data.pick({before, 0, after}, 1, b);
      result = is_less(x, y) || (result && !is_less(y, x));
    }
  }
  return result;
}

std::vector<Scalar> unique_elements(const OpView& op) {
  const auto [shape, axis] = along_optional_axis(op);
  const Dim &length = shape[axis], count = op.count(), nth = Dim::axis(0);
  const Array input = op.input_array(0).viewed_as(shape);
  const Array data =
      input.viewed_as({product(slice(shape, 0, axis)), length, product(slice(shape, axis + 1))});
  const auto in_order = [&](const Dim& size, const auto& precedes) {
    const auto in_any_row = [&](const Dim& /*row*/, const Scalar& a, const Scalar& b) {
      return precedes(a, b);
    };
    return sorted_positions(op, 1, size, size, in_any_row).viewed_as({size});
  };
  const auto at = [](const Array& list, const Scalar& position) {
    return list.pick({0}, 0, position);
  };

  // Equal slices form a group, which is numbered by its place in the sorted order.
  const Array order = in_order(length, std::bind_front(slice_precedes, data));
  const Scalar differs = slice_precedes(data, order({max(nth - 1, 0)}), order({nth}));
  const Scalar opens_group = select(equal(nth, 0), like(differs, 1), differs);
  const auto [ranks, starts] =
      compact(op, {length}, op.precompute({length}, opens_group, {nth}), count);
  const auto first_of = [&](const Scalar& group) { return at(order, at(starts, group)); };

  const Array listed = op.flag("sorted", true)
                           ? op.tabulate({count}, int32(nth))
                           : in_order(count, [&](const Scalar& a, const Scalar& b) {
                               return first_of(a) < first_of(b);
                             });
  const Array listed_at = placed(op, {count}, {}, {count}, listed({nth}), int32(nth));
  const Array inverse =
      placed(op, {length}, {}, {length}, order({nth}), at(listed_at, ranks({nth}) - int32(1)));

  const Scalar group = listed({nth}), next = group + int32(1);
  const Scalar end =
      select(next < int32(count), at(starts, min(next, int32(count - 1))), int32(length));
  Index start = axes(shape.size());
  const Scalar source = first_of(listed({std::exchange(start[axis], 0)}));
  return {input.pick(start, axis, source), cast(kInt64, first_of(group)),
          cast(kInt64, inverse({nth})), cast(kInt64, end - at(starts, group))};
}

constexpr OpDef kOps[] = {
    {.name = "TopK",
     .type = top_k_types,
     .lower = top_k_elements,
     .is_opaque = true,
     .shape_operands = operands({1})},
    {.name = "Unique",
     .type = unique_types,
     .lower = unique_elements,
     .is_opaque = true,
     .counts = one_count},
};

}  // namespace

std::span<const OpDef> sorting_ops() { return kOps; }

}  // namespace fluorite
