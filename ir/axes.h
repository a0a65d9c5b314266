#pragma once

#include <optional>
#include <vector>

#include "ir/stage.h"

// Changes of variable that leave what a stage computes as it is.
namespace fluorite {

// The Dims that generated code evaluates at each point: addresses, conditions and integer values.
std::vector<Dim> point_dims(const Stage& stage);

// Gives the stage new extents, and replaces old axis k by values[k]. The summed axes follow along.
Stage remap_axes(const Stage& stage, Shape extents, Index values);

// New axis k is old axis order[k].
Stage reorder_axes(const Stage& stage, const std::vector<size_t>& order);

// Replaces `axis` by (outer, inner), where `inner_extent` divides its extent exactly.
Stage split_axis(const Stage& stage, size_t axis, const Dim& inner_extent);

// Drops axes of extent 1, and joins any two that always step together. Not for contractions.
Stage merge_axes(Stage stage);

// If `address` numbers the points of `extents` from 0 without gaps, the axes from the slowest to
// the fastest. Those of extent 1 are left out.
std::optional<std::vector<size_t>> dense_order(const Dim& address, const Shape& extents);

// The condition under which nothing in `dims` broadcasts that only might. It is 1 if nothing might.
Dim without_broadcasts(const std::vector<Dim>& dims);

// The part of a stage's work that falls under `condition`, simplified by it.
Stage specialize(Stage stage, const Dim& condition, const Facts& facts);

// A contraction as a plain sum over channels and taps. It tests every term, and is the form to fall
// back on, not to be fast with.
Stage direct_form(const Stage& contraction);

}  // namespace fluorite
