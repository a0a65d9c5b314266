// Operators that sort. NaN comes after every number.

#include <fmt/format.h>

#include <utility>

#include "graph/host.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/compaction.h"
#include "graph/ops/families.h"
#include "graph/ops/ordering.h"
#include "graph/ops/shape_rules.h"
#include "graph/unsupported.h"

namespace fluorite {
namespace {

// Each element of a slice is another comparison in the kernels.
constexpr int64_t kMaxSliceElements = 16;

// An int32 or int64 in the same order, with equal keys for all NaNs, and for both zeros.
Scalar order_key(const Scalar& element) {
  const Scalar x = widen(element);
  const DType type = x.type().bits > kInt32.bits ? kInt64 : kInt32;
  const Scalar most = Scalar::constant(type, type == kInt64 ? INT64_MAX : int64_t{INT32_MAX});
  if (!x.type().is_float()) {
    const bool has_top_bit = !x.type().is_signed_integer() && x.type().bits == type.bits;
    return has_top_bit ? apply(Op::kXor, cast(type, x), !most) : cast(type, x);
  }
  const Scalar bits = bit_cast(type, x), size = apply(Op::kAnd, bits, most);
  return select(apply(Op::kEqual, x, x), select(bits < like(bits, 0), -size, size), most);
}

Scalar is_less(const Scalar& a, const Scalar& b) { return order_key(a) < order_key(b); }

// The positions of each row's least keys.
Array by_key(const OpView& op, const Array& keys, const Dim& wanted) {
  const auto precedes = [&](const Dim& row, const Scalar& a, const Scalar& b) {
    return keys.pick({row, 0}, 1, a) < keys.pick({row, 0}, 1, b);
  };
  return sorted_positions(op, keys.shape()[0], keys.shape()[1], wanted, precedes);
}

// Finds the first K of each row of a matrix. A long row is dealt into 2K groups. The K-th best of
// their winners is a bar that at least K elements pass, and seldom 2K. Only those are sorted.
class Selection {
 public:
  Selection(const OpView& op, Array data, const Dim& k)
      : op_(op), data_(std::move(data)), k_(k), groups_(max(2 * k, kFewestGroups)) {}

  // Of the `nth` best.
  Scalar position(const Dim& row, const Dim& nth) const {
    const Dim is_long = op_.simplify(at_most(2 * groups_, data_.shape()[1]));
    if (is_long == 0)
      return by_key(op_, op_.tabulate(data_.shape(), key(int32(column_))), k_)({row, nth});

    const Dim count = op_.host().add_symbol("candidates");
    const Scalar passes = apply(Op::kLessEqual, key(int32(column_)), bar(is_long));
    const auto [counts, positions] = compact(op_, data_.shape(), passes, count);
    const Array keys = op_.tabulate(
        positions.shape(),
        select(int32(column_) < counts({row_}), key(positions({row_, column_})), worst_));
    return positions.pick({row, 0}, 1, by_key(op_, keys, k_)({row, nth}));
  }

 private:
  static constexpr int64_t kFewestGroups = 16;

  // Where there is room it holds the position too, so that ties cannot pass the bar in a crowd.
  Scalar key(const Scalar& position) const {
    Scalar key = order_key(data_.pick({row_, 0}, 1, position));
    if (op_.flag("largest", true)) key = !key;
    if (key.type() == kInt64) return key;
    return cast(kInt64, key) * Scalar::constant(kInt64, int64_t{1} << 32) + cast(kInt64, position);
  }

  Scalar bar(const Dim& is_long) const {
    const Dim &rows = data_.shape()[0], &length = data_.shape()[1];
    const Dim member = Dim::axis(2) * groups_ + column_;
    const Array winners = op_.tabulate({rows, select(is_long, groups_, 0)}, Scalar::reduced(kInt64),
                                       Reduction{.extents = {ceil_div(length, groups_)},
                                                 .factors = {key(int32(member))},
                                                 .combine = Op::kMin,
                                                 .when = less(member, length)});
    const Dim has_bar = both(is_long, less(0, k_));
    const Scalar last = winners.pick({row_, 0}, 1, by_key(op_, winners, k_)({row_, k_ - 1}));
    return op_.precompute({rows}, select(has_bar, only_when(last, has_bar), worst_), {row_});
  }

  const Dim row_ = Dim::axis(0), column_ = Dim::axis(1);
  const Scalar worst_ = Scalar::constant(kInt64, INT64_MAX);
  const OpView& op_;
  Array data_;
  Dim k_, groups_;
};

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
  const Array data =
      (axis == last ? op.input_array(0) : op.tabulate(join({rows, {shape[axis]}}), moved))
          .viewed_as({product(rows), shape[axis]});
  const Dim row =
      Access{.shape = rows, .index = join({axes(axis), slice(all, axis + 1)})}.address();
  const Scalar position =
      Selection(op, data, op.output_type().shape[axis]).position(row, all[axis]);
  return {data.pick({row, 0}, 1, position), cast(kInt64, position)};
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
  const Scalar opens = op.precompute({length}, opens_group, {nth});
  const Array ranks = running_totals(op, {length}, cast(kInt32, opens));
  const Array starts = compact(op, {length}, opens, count).positions;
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
