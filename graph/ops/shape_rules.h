#pragma once

// Shape logic that several families of operators share.

#include <string_view>

#include "graph/op_view.h"

namespace fluorite {

// The type rule of an operator whose result is typed like its first input.
TensorType same_type(const OpView& op);

// The pieces, one after another.
Shape join(std::initializer_list<Shape> pieces);
// Entries [begin, end), or from `begin` on.
Shape slice(const Shape& shape, size_t begin, size_t end);
Shape slice(const Shape& shape, size_t begin);

// 0, 1 and so on: the default of most lists of axes.
Integers first_axes(size_t count);

// How many of first, first + step and so on come before `stop`. The step is not zero.
Dim progression_length(const Dim& first, const Dim& stop, const Dim& step);

// The positions first, first + step and so on along one axis.
struct Progression {
  Dim first, step, count;
};

// What a Transpose, a Slice and a reduction do along their input's axes.
Axes transposed_axes(const OpView& op);
std::vector<Progression> sliced_axes(const OpView& op);
Axes reduced_axes(const OpView& op);

// The first input's shape and the attribute 'axis'. With no such attribute, the input is flattened.
std::pair<Shape, size_t> along_optional_axis(const OpView& op);

// NumPy's broadcasting. Extents that cannot be proven compatible get a guard.
Shape broadcast_shapes(const OpView& op, const Shape& a, const Shape& b);
// The element of a tensor shaped `own` that broadcasting puts at `at` in one shaped `whole`.
Index broadcast_index(const OpView& op, const Shape& own, const Shape& whole, const Index& at);
// The element of an input that broadcasting puts at `at` in the first output.
Scalar load_broadcast(const OpView& op, size_t input, const Index& at);

void require_shape(const OpView& op, size_t input, const Shape& expected);
// The input stretches to `whole`, and not the other way.
void require_broadcasts_to(const OpView& op, size_t input, const Shape& whole);
void require_single_element(const OpView& op, size_t input);
// `name` is what the operator's specification calls the list.
void require_length(const OpView& op, std::string_view name, size_t length, size_t expected);
void require_at_least(const OpView& op, std::string_view name, const Shape& list, int64_t least);

}  // namespace fluorite
