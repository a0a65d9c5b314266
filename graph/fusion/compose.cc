#include "graph/fusion/compose.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "ir/axes.h"

namespace fluorite {
namespace {

// The index of `access`'s element in another view of its buffer. Where the views' axes do not line
// up it divides, and those divisions cancel in any address that recombines the parts.
Index reindex(const Access& access, const Shape& view) {
  if (access.shape == view) return access.index;

  // floor(address / stride), from the fewest leading axes that decide it.
  const auto quotient = [&](const Dim& stride) {
    const std::span<const Dim> shape = access.shape;
    Dim leading = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      leading = leading * shape[axis] + access.index[axis];
      const auto rest = exact_quotient(stride, product(shape.subspan(axis + 1)));
      if (rest) return floor_div(leading, *rest);
    }
    return floor_div(leading, stride);
  };

  Index index;
  Dim outer = 0;
  for (size_t axis = 0; axis < view.size(); ++axis) {
    const Dim leading = quotient(product(std::span(view).subspan(axis + 1)));
    index.push_back(leading - outer * view[axis]);
    outer = leading;
  }
  return index;
}

// The point of `extents` at which `dense` touches the same element as `other`.
std::optional<Index> solve(const Access& dense, const Shape& extents, const Access& other) {
  const auto order = dense_order(dense.address(), extents);
  if (!order || product(extents) != product(dense.shape)) return std::nullopt;
  Shape view;
  for (const size_t axis : *order) view.push_back(extents[axis]);
  const Index index = reindex(other, view);
  Index point(extents.size(), 0);
  for (size_t k = 0; k < order->size(); ++k) point[(*order)[k]] = index[k];
  return point;
}

std::vector<AtomPtr> divisions_in(const std::vector<Dim>& dims) {
  std::vector<AtomPtr> divisions;
  for (const Dim& dim : dims) {
    std::ranges::copy_if(atoms_of(dim), std::back_inserter(divisions), [](const AtomPtr& atom) {
      return atom->kind == Atom::Kind::kFloorDiv && atom->has_axes;
    });
  }
  return divisions;
}

// Splits an axis where a division cuts through it.
std::optional<Stage> split_for(const Stage& stage, const std::vector<AtomPtr>& divisions) {
  for (const AtomPtr& division : divisions) {
    for (size_t axis = 0; axis < stage.extents.size(); ++axis) {
      const std::optional<Dim> stride = stride_along(division->args[0], axis);
      const auto inner = stride ? exact_quotient(division->args[1], *stride) : std::nullopt;
      if (!inner || *inner == 1 || inner->constant().value_or(1) < 0) continue;
      const std::optional<Dim> outer = exact_quotient(stage.extents[axis], *inner);
      if (outer && *outer != 1) return split_axis(stage, axis, *inner);
    }
  }
  return std::nullopt;
}

// Splits axes down to a common refinement of the views that `stage` uses, if they have one.
Attempt<Stage> without_divisions(Stage stage, const Facts& facts) {
  while (true) {
    stage = simplify(stage, facts);
    const std::vector<AtomPtr> divisions = divisions_in(point_dims(stage));
    if (divisions.empty()) return stage;
    std::optional<Stage> finer =
        stage.kind() == StageKind::kContract ? std::nullopt : split_for(stage, divisions);
    if (!finer)
      return Refusal{"it is read under another shape, which would divide at each element"};
    stage = std::move(*finer);
  }
}

bool loads_buffer(const ScalarNode& node, BufferId buffer) {
  return node.access && node.access->buffer == buffer;
}

std::vector<Origin> joined_origins(const Stage& a, const Stage& b) {
  std::vector<Origin> origins;
  std::ranges::set_union(a.origins, b.origins, std::back_inserter(origins));
  return origins;
}

}  // namespace

std::vector<Scalar> loads_of(const Stage& stage, BufferId buffer) {
  std::vector<Scalar> found;
  for (const Scalar& load : stage.loads()) {
    const auto same = [&](const Scalar& other) {
      return other->access == load->access && other->dim == load->dim &&
             std::ranges::equal(other->operands, load->operands, {}, &Scalar::operator->,
                                &Scalar::operator->);
    };
    if (loads_buffer(*load, buffer) && std::ranges::none_of(found, same)) found.push_back(load);
  }
  return found;
}

Attempt<Stage> inline_producer(const Stage& producer, const Stage& consumer, const Facts& facts,
                               Division division) {
  bool possible = true, divides = false;
  std::optional<Reduction> reduction;
  Stage fused = transform_scalars(consumer, [&](ScalarNode node) {
    if (!node.access || node.access->buffer != producer.store.buffer) return Scalar(node);
    const auto point = solve(producer.store, producer.extents, *node.access);
    possible &= point && node.operands.empty();
    if (!point) return Scalar(node);
    divides |= !divisions_in(*point).empty();
    const Stage moved = remap_axes(producer, consumer.extents, *point);
    reduction = moved.reduction;
    if (reduction) reduction->when = both(reduction->when, node.dim);
    return only_when(moved.value, node.dim);
  });
  if (!possible)
    return Refusal{"it is read at positions that come from data, or written in a scattered order"};

  if (reduction) fused.reduction = std::move(reduction);
  fused.origins = joined_origins(producer, consumer);
  if (!divides || division == Division::kAllow) return simplify(fused, facts);
  return without_divisions(std::move(fused), facts);
}

Attempt<Stage> absorb_consumer(const Stage& producer, const Stage& consumer, const Facts& facts) {
  const BufferId buffer = producer.store.buffer;
  const std::vector<Scalar> loads = loads_of(consumer, buffer);
  if (consumer.reduction) return Refusal{"its reader is a reduction, which needs all of it first"};
  if (producer.kind() == StageKind::kIrregular) return Refusal{"it is computed in place"};
  const ScalarNode& load = *loads.front();
  const bool is_plain =
      loads.size() == 1 && consumer.when == 1 && load.dim == 1 && load.operands.empty();
  const auto point =
      is_plain ? solve(load.loaded(), consumer.extents, producer.store) : std::nullopt;
  if (!point) return Refusal{"its reader does not take each element exactly once"};

  const Stage moved = remap_axes(consumer, producer.extents, *point);
  Stage fused = producer;
  fused.value = transform(moved.value, [&](ScalarNode node) {
    return loads_buffer(node, buffer) ? producer.value : Scalar(std::move(node));
  });
  fused.store = moved.store;
  fused.active = both(producer.active, consumer.active);
  fused.origins = joined_origins(producer, consumer);
  if (divisions_in(*point).empty()) return simplify(fused, facts);
  return without_divisions(std::move(fused), facts);
}

}  // namespace fluorite
