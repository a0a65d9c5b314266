// Exporters write `x[..., 2:4] = y` as a ScatterND whose indices list every element of the slice.

#include <algorithm>
#include <ranges>

#include "graph/rewrite/element_formula.h"
#include "graph/rewrite/emit.h"
#include "graph/rewrite/formula_writer.h"
#include "graph/rewrite/rules/families.h"

namespace fluorite {
namespace {

constexpr size_t kData = 0, kIndices = 1, kUpdates = 2;

// Along one axis of the data.
struct Span {
  Dim start, length;
};

// The box that the index tuples list, in row-major order.
std::optional<std::vector<Span>> listed_box(const LinkedGraph& graph, const Node& scatter) {
  const Facts& outer = graph.graph().facts;
  const Shape data = graph.view(scatter).input_shape(kData);
  Shape list = graph.view(scatter).input_shape(kIndices);
  const int64_t columns = list.back().constant().value();
  list.pop_back();
  Index at;
  Axes unused;
  for (const Dim& extent : list) {
    if (extent != 1) unused.insert(unused.begin(), at.size());
    at.push_back(extent == 1 ? 0 : Dim::axis(at.size()));
  }
  at.emplace_back(0);

  std::vector<Span> box;
  for (int64_t column = 0; column < columns; ++column) {
    at.back() = column;
    const std::optional<Dim> position = element_formula(graph, scatter.input(kIndices), at, outer);
    if (!position) return std::nullopt;
    Span span{outer.simplify(*position), 1};
    if (span.start.has_axes() && !unused.empty()) {
      span = {span.start - at[unused.back()], list[unused.back()]};
      unused.pop_back();
    }
    if (span.start.has_axes()) return std::nullopt;
    if (outer.proves(at_most(span.start + span.length, 0))) span.start += data[column];
    if (!outer.proves(
            both(at_most(0, span.start), at_most(span.start + span.length, data[column])))) {
      return std::nullopt;
    }
    box.push_back(std::move(span));
  }
  return unused.empty() ? std::optional(box) : std::nullopt;
}

Axes unit_axes(const Shape& extents) {
  Axes found;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) found.push_back(axis);
  }
  return found;
}

class Splicer {
 public:
  Splicer(const LinkedGraph& graph, const Node& scatter, Patch& patch, std::vector<Span> box)
      : graph_(graph),
        patch_(patch),
        writer_(graph, patch),
        shape_(graph.view(scatter).input_shape(kData)),
        box_(std::move(box)) {
    writer_.offer_shape(scatter.input(kData));
    writer_.offer_shape(scatter.input(kUpdates));
    Shape list = graph.view(scatter).input_shape(kIndices), lengths;
    list.pop_back();
    std::ranges::transform(box_, std::back_inserter(lengths), &Span::length);
    updates_ = scatter.input(kUpdates);
    if (list == lengths) return;
    updates_ =
        emit::unsqueeze(patch, emit::squeeze(patch, updates_, unit_axes(list)), unit_axes(lengths));
  }

  // `part` is the data, cut down to the box along the axes before `axis`.
  ValueId splice(ValueId part, size_t axis) {
    if (axis == box_.size()) return updates_;
    const Dim &start = box_[axis].start, end = start + box_[axis].length;
    const bool has_front = start != 0,
               has_back = !graph_.graph().facts.proves(equal(end, shape_[axis]));
    if (!has_front && !has_back) return splice(part, axis + 1);

    std::vector<ValueId> pieces = {splice(slice(part, axis, start, end), axis + 1)};
    if (has_front) pieces.insert(pieces.begin(), slice(part, axis, 0, start));
    if (has_back) pieces.push_back(slice(part, axis, end, INT64_MAX));
    return patch_.add("Concat", pieces, {{"axis", static_cast<int64_t>(axis)}});
  }

 private:
  ValueId slice(ValueId x, size_t axis, const Dim& start, const Dim& end) {
    return patch_.add("Slice", {x, writer_.required_list({start}), writer_.required_list({end}),
                                emit::integers(patch_, {static_cast<int64_t>(axis)})});
  }

  const LinkedGraph& graph_;
  Patch& patch_;
  FormulaWriter writer_;
  Shape shape_;
  std::vector<Span> box_;
  ValueId updates_ = 0;
};

Rewrite scatter_to_concat(const LinkedGraph& graph, const Node& scatter) {
  if (graph.view(scatter).attribute<std::string>("reduction").value_or("none") != "none") {
    return NoMatch{};
  }
  std::optional<std::vector<Span>> box = listed_box(graph, scatter);
  if (!box) return NoMatch{"its indices do not provably list a box within its data"};
  Patch patch(graph, scatter);
  const ValueId result =
      Splicer(graph, scatter, patch, *std::move(box)).splice(scatter.input(kData), 0);
  return std::move(patch).giving(result);
}

constexpr Rule kRules[] = {
    {.name = "scatter_to_concat", .root = "ScatterND", .propose = scatter_to_concat},
};

}  // namespace

std::span<const Rule> scatter_rules() { return kRules; }

}  // namespace fluorite
