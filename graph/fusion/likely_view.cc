#include "graph/fusion/likely_view.h"

#include <algorithm>

#include "graph/fusion/compose.h"

namespace fluorite {
namespace {

bool has_atom(const Dim& dim, Atom::Kind kind) {
  return std::ranges::count(atoms_of(dim), kind, &Atom::kind) > 0;
}

// The product of as many of `own` axes, from the front or the back, as `borrowed` has symbols that
// they lack.
Dim stand_in_for(const Dim& borrowed, const Shape& own, bool from_front) {
  const auto is_foreign = [&](const AtomPtr& atom) {
    return atom->kind == Atom::Kind::kSymbol && !exact_quotient(product(own), Dim(atom));
  };
  const size_t foreign = std::ranges::count_if(atoms_of(borrowed), is_foreign);
  const size_t count = std::min(std::max<size_t>(foreign, 1), own.size());
  return product(from_front ? std::span(own).first(count) : std::span(own).last(count));
}

// `view`, with each entry that is no product of `own` extents replaced by one that is.
std::optional<Shape> own_view(Shape view, const Shape& own) {
  std::vector<size_t> foreign;
  for (size_t axis = 0; axis < view.size(); ++axis) {
    if (!exact_quotient(product(own), view[axis])) foreign.push_back(axis);
  }
  if (foreign.empty() || foreign.size() > 2) return std::nullopt;

  // Of two, one is borrowed, and the other was found by division.
  const bool first_is_borrowed = !has_atom(view[foreign.front()], Atom::Kind::kFloorDiv);
  if (!first_is_borrowed) std::ranges::reverse(foreign);
  if (foreign.size() == 2)
    view[foreign[0]] = stand_in_for(view[foreign[0]], own, first_is_borrowed);
  view[foreign.back()] = 1;
  const std::optional<Dim> rest = exact_quotient(product(own), product(view));
  if (!rest) return std::nullopt;
  view[foreign.back()] = *rest;
  return view;
}

}  // namespace

std::optional<LikelyView> likely_view(const Stage& producer, const Stage& consumer) {
  const Access read = loads_of(consumer, producer.store.buffer).front()->loaded();
  const std::optional<Shape> view = own_view(read.shape, producer.store.shape);
  if (!view) return std::nullopt;

  LikelyView likely{.hope = 1, .consumer = transform_scalars(consumer, [&](ScalarNode node) {
                                 if (node.access && node.access->buffer == read.buffer &&
                                     node.access->shape == read.shape) {
                                   node.access->shape = *view;
                                 }
                                 return Scalar(std::move(node));
                               })};
  for (size_t axis = 0; axis < view->size(); ++axis) {
    likely.hope = both(likely.hope, equal(read.shape[axis], (*view)[axis]));
    std::ranges::replace(likely.consumer.extents, read.shape[axis], (*view)[axis]);
  }
  likely.consumer.active = both(consumer.active, likely.hope);
  return likely;
}

}  // namespace fluorite
