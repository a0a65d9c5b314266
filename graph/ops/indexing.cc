// Operators that read at positions which come from data.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/indices.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/families.h"
#include "graph/ops/indexing.h"
#include "graph/ops/shape_rules.h"
#include "ir/number.h"

namespace fluorite {
namespace {

constexpr size_t kData = 0, kIndices = 1;

size_t batch_rank(const OpView& op) {
  const int64_t count = op.integer("batch_dims", 0);
  const size_t least = std::min(op.input_type(kData).rank(), op.input_type(kIndices).rank());
  if (count >= 0 && std::cmp_less(count, least)) return count;
  op.reject({.cause = fmt::format("its inputs {} and {} have no axis after {} batch axes",
                                  to_string(op.input_type(kData)),
                                  to_string(op.input_type(kIndices)), count),
             .remedy = "give both a higher rank"});
}

TensorType gather_elements_type(const OpView& op) {
  require_element_indices(op);
  return {op.input_type(kData).element, op.input_shape(kIndices)};
}

Scalar gather_elements_element(const OpView& op, const Index& at) {
  const ElementPosition from = element_position(op, at);
  return Scalar::load_offset(op.input_type(kData).element, op.access(kData, from.start),
                             from.offset);
}

TensorType gather_nd_type(const OpView& op) {
  return {op.input_type(kData).element, tuple_slices_shape(op)};
}

Scalar gather_nd_element(const OpView& op, const Index& at) {
  const ElementPosition from = tuple_position(op, at);
  return Scalar::load_offset(op.input_type(kData).element, op.access(kData, from.start),
                             from.offset);
}

enum OneHotInput : uint8_t { kClasses, kDepth, kValues };

size_t one_hot_axis(const OpView& op) {
  return op.axis(op.integer("axis", -1), op.input_type(kClasses).rank() + 1);
}

TensorType one_hot_type(const OpView& op) {
  require_single_element(op, kDepth);
  require_shape(op, kValues, {2});
  const std::optional<Number> number = op.number(kDepth);
  const Dim depth = number
                        ? std::get<int64_t>(convert(*number, kInt64, op.input_type(kDepth).element))
                        : op.dims(kDepth).front();
  require_at_least(op, "depth", {depth}, 1);
  const Shape classes = op.input_shape(kClasses);
  const size_t axis = one_hot_axis(op);
  return {op.input_type(kValues).element,
          join({slice(classes, 0, axis), {depth}, slice(classes, axis)})};
}

Scalar one_hot_element(const OpView& op, const Index& at) {
  const size_t axis = one_hot_axis(op);
  const Scalar which =
      cast(kInt64, op.load(kClasses, join({slice(at, 0, axis), slice(at, axis + 1)})));
  Scalar is_hot = apply(Op::kEqual, which, Scalar::of(at[axis]));
  if (op.opset() >= 11) {
    is_hot =
        is_hot || apply(Op::kEqual, which, Scalar::of(at[axis] - op.output_type().shape[axis]));
  }
  return select(is_hot, op.load(kValues, {1}), op.load(kValues, {0}));
}

size_t time_axis(const OpView& op) {
  const int64_t time = op.integer("time_axis", 0), batch = op.integer("batch_axis", 1);
  op.require(
      op.input_type(kData).rank() >= 2 && std::min(time, batch) == 0 && std::max(time, batch) == 1,
      "its time and batch axes are not the first two of its input",
      "make one of them 0 and the other 1");
  return time;
}

TensorType reverse_sequence_type(const OpView& op) {
  const size_t batch = 1 - time_axis(op);
  require_shape(op, kIndices, {op.input_shape(kData)[batch]});
  return same_type(op);
}

IndexOperand sequence_lengths(const OpView& op) {
  const Dim longest = op.input_shape(kData)[time_axis(op)];
  return {.input = kIndices,
          .extents = {longest + 1},
          .bounds = "the lengths from 0 to " + to_string(longest),
          .counts_from_end = false};
}

Scalar reverse_sequence_element(const OpView& op, const Index& at) {
  const size_t axis = time_axis(op);
  const Scalar time = Scalar::of(at[axis]);
  const Scalar length =
      position_in(op.input_shape(kData)[axis] + 1, op.load(kIndices, {at[1 - axis]}));
  Index start = at;
  start[axis] = 0;
  return op.input_array(kData).pick(start, axis,
                                    select(time < length, length - Scalar::of(at[axis] + 1), time));
}

constexpr OpDef kOps[] = {
    {.name = "GatherElements",
     .type = gather_elements_type,
     .lower = gather_elements_element,
     .indices = element_indices},
    {.name = "GatherND",
     .type = gather_nd_type,
     .lower = gather_nd_element,
     .indices = tuple_indices},
    {.name = "OneHot",
     .type = one_hot_type,
     .lower = one_hot_element,
     .shape_operands = operands({kDepth})},
    {.name = "ReverseSequence",
     .type = reverse_sequence_type,
     .lower = reverse_sequence_element,
     .indices = sequence_lengths},
};

}  // namespace

size_t element_axis(const OpView& op) {
  return op.axis(op.integer("axis", 0), op.input_type(kData).rank());
}

void require_element_indices(const OpView& op) {
  const Shape data = op.input_shape(kData), indices = op.input_shape(kIndices);
  const size_t along = element_axis(op);
  Dim fits = data.size() == indices.size();
  for (size_t axis = 0; fits != 0 && axis < data.size(); ++axis) {
    if (axis != along) fits = both(fits, at_most(indices[axis], data[axis]));
  }
  op.require(fits, {"its indices {} do not fit its data {}", {indices, data}},
             "give them the data's rank, and on every axis but the chosen one at most its extent");
}

IndexOperand element_indices(const OpView& op) {
  return indices_along(op, kIndices, element_axis(op));
}

ElementPosition element_position(const OpView& op, const Index& at) {
  const size_t axis = element_axis(op);
  const Array data = op.input_array(kData);
  Index start = at;
  start[axis] = 0;
  return {start, data.offset(axis, position_in(data.shape()[axis], op.load(kIndices, at)))};
}

IndexOperand tuple_indices(const OpView& op) {
  const Shape data = op.input_shape(kData);
  const size_t first = batch_rank(op);
  const Dim given = op.input_shape(kIndices).back();
  const int64_t length = given.constant().value_or(0);
  if (length < 1 || first + length > data.size()) {
    op.reject({.cause = fmt::format("its index tuples have the length {}, but its data is {}",
                                    to_string(given), to_string(data)),
               .remedy = fmt::format("fix their length, at 1 to {}", data.size() - first)});
  }
  return {.input = kIndices,
          .extents = slice(data, first, first + length),
          .bounds = "its axis of " + to_string(data)};
}

Shape tuple_slices_shape(const OpView& op) {
  const Shape data = op.input_shape(kData), indices = op.input_shape(kIndices);
  const size_t batch = batch_rank(op);
  for (size_t axis = 0; axis < batch; ++axis) {
    op.require(equal(data[axis], indices[axis]),
               {"its data {} and its indices {} differ on a batch axis", {data, indices}},
               "give both the same first extents");
  }
  return join({slice(indices, 0, indices.size() - 1),
               slice(data, batch + tuple_indices(op).extents.size())});
}

ElementPosition tuple_position(const OpView& op, const Index& at) {
  const Shape extents = tuple_indices(op).extents;
  const size_t batch = batch_rank(op), listed = op.input_type(kIndices).rank() - 1;
  const Array data = op.input_array(kData);
  Scalar offset = Scalar::of(0);
  for (size_t k = 0; k < extents.size(); ++k) {
    const Scalar index = op.load(kIndices, join({slice(at, 0, listed), {static_cast<int64_t>(k)}}));
    offset = offset + data.offset(batch + k, position_in(extents[k], index));
  }
  return {join({slice(at, 0, batch), Shape(extents.size(), 0), slice(at, listed)}), offset};
}

std::span<const OpDef> indexing_ops() { return kOps; }

}  // namespace fluorite
