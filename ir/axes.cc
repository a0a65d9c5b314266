#include "ir/axes.h"

#include <algorithm>

#include "ir/error.h"

namespace fluorite {
namespace {

template <typename T>
std::vector<T> without(std::vector<T> items, size_t position) {
  items.erase(items.begin() + static_cast<ptrdiff_t>(position));
  return items;
}

// The extent of one of the stage's own axes or of a reduced one.
Dim& extent_of(Stage& stage, size_t axis) {
  const size_t own = stage.extents.size();
  return axis < own || !stage.reduction ? stage.extents[axis]
                                        : stage.reduction->extents[axis - own];
}

Stage drop_axis(const Stage& stage, size_t axis) {
  Index values = axes(stage.all_extents().size() - 1);
  values.insert(values.begin() + static_cast<ptrdiff_t>(axis), 0);
  Stage result = transform_dims(stage, axis_substitution(std::move(values)));
  const size_t own = stage.extents.size();
  if (axis < own) {
    result.extents = without(stage.extents, axis);
  } else if (result.reduction) {
    result.reduction->extents = without(stage.sum().extents, axis - own);
  }
  return result;
}

// An index can say more than its address does, but that would not survive merging.
Access flat(const Access& access) {
  return {.buffer = access.buffer, .shape = {product(access.shape)}, .index = {access.address()}};
}

bool step_together(const std::vector<Dim>& dims, size_t outer, size_t inner, const Dim& extent) {
  return std::ranges::all_of(dims, [&](const Dim& dim) {
    const std::optional<Dim> inner_stride = stride_along(dim, inner);
    return inner_stride && stride_along(dim, outer) == *inner_stride * extent;
  });
}

bool merge_one_pair(Stage& stage) {
  const std::vector<Dim> dims = point_dims(stage);
  const Shape all = stage.all_extents();
  const auto is_own = [&](size_t axis) { return axis < stage.extents.size(); };
  for (size_t outer = 0; outer < all.size(); ++outer) {
    for (size_t inner = 0; inner < all.size(); ++inner) {
      if (outer == inner || is_own(outer) != is_own(inner) ||
          !step_together(dims, outer, inner, all[inner]))
        continue;
      extent_of(stage, inner) *= all[outer];
      stage = drop_axis(stage, outer);
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Dim> point_dims(const Stage& stage) {
  std::vector<Dim> dims = {stage.store.address(), stage.when};
  if (stage.reduction) dims.push_back(stage.reduction->when);
  for (const Scalar& node : nodes_of(stage.roots())) {
    if (node->access) dims.push_back(node->access->address());
    dims.push_back(node->dim);
  }
  std::erase_if(dims, [](const Dim& dim) { return !dim.has_axes(); });
  return dims;
}

Stage remap_axes(const Stage& stage, Shape extents, Index values) {
  const size_t summed = stage.reduction ? stage.reduction->extents.size() : 0;
  for (size_t k = 0; k < summed; ++k) values.push_back(Dim::axis(extents.size() + k));
  Stage result = transform_dims(stage, axis_substitution(std::move(values)));
  result.extents = std::move(extents);
  return result;
}

Stage reorder_axes(const Stage& stage, const std::vector<size_t>& order) {
  Shape extents;
  Index values(order.size());
  for (const size_t axis : order) {
    values[axis] = Dim::axis(extents.size());
    extents.push_back(stage.extents[axis]);
  }
  return remap_axes(stage, std::move(extents), std::move(values));
}

Stage split_axis(const Stage& stage, size_t axis, const Dim& inner_extent) {
  const auto next = static_cast<ptrdiff_t>(axis + 1);
  Shape extents = stage.extents;
  extents[axis] = floor_div(extents[axis], inner_extent);
  extents.insert(extents.begin() + next, inner_extent);
  Index values = without(axes(extents.size()), axis + 1);
  values[axis] = Dim::axis(axis) * inner_extent + Dim::axis(axis + 1);
  return remap_axes(stage, std::move(extents), std::move(values));
}

Stage merge_axes(Stage stage) {
  ensure(stage.kind() != StageKind::kContract, "a contraction keeps its axes");
  stage = transform_scalars(std::move(stage), [](ScalarNode node) {
    if (node.access) node.access = flat(*node.access);
    return Scalar(std::move(node));
  });
  stage.store = flat(stage.store);
  for (size_t axis = stage.all_extents().size(); axis-- > 0;) {
    const bool is_only_reduced = axis >= stage.extents.size() && stage.sum().extents.size() == 1;
    if (extent_of(stage, axis) == 1 && !is_only_reduced) stage = drop_axis(stage, axis);
  }
  while (merge_one_pair(stage)) {
  }
  return stage;
}

std::optional<std::vector<size_t>> dense_order(const Dim& address, const Shape& extents) {
  std::vector<size_t> order, left;
  Dim rest = address;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const std::optional<Dim> stride = stride_along(address, axis);
    if (!stride) return std::nullopt;
    rest = rest - *stride * Dim::axis(axis);
    if (extents[axis] != 1) left.push_back(axis);
  }
  for (Dim stride = 1; !left.empty(); stride *= extents[order.front()]) {
    const auto next = std::ranges::find_if(
        left, [&](size_t axis) { return stride_along(address, axis) == stride; });
    if (next == left.end()) return std::nullopt;
    order.insert(order.begin(), *next);
    left.erase(next);
  }
  return rest == 0 ? std::optional(order) : std::nullopt;
}

Dim without_broadcasts(const std::vector<Dim>& dims) {
  // An operand that might broadcast is indexed by axis * (its extent == the result's).
  Dim condition = 1;
  for (const Dim& dim : dims) {
    for (const Term& term : dim.terms()) {
      if (std::ranges::none_of(term.factors, &Atom::has_axes)) continue;
      for (const AtomPtr& factor : term.factors) {
        if (factor->kind != Atom::Kind::kIsZero || factor->has_axes) continue;
        condition = both(condition, Dim(factor));
      }
    }
  }
  return condition;
}

Stage specialize(Stage stage, const Dim& condition, const Facts& facts) {
  stage.active = both(stage.active, condition);
  return simplify(stage, facts);
}

Stage direct_form(const Stage& contraction) {
  const Reduction& sum = contraction.sum();
  const ContractionAxes old{.rank = sum.windows.size()};
  const Shape extents = contraction.all_extents();

  Index values = axes(extents.size());
  Shape summed = {extents[old.channel()]};
  Dim connected = 1;
  for (size_t k = 0; k < old.rank; ++k) {
    const Window& window = sum.windows[k];
    const Dim tap = Dim::axis(old.channel() + 1 + k);
    const Dim output = Dim::axis(old.output(k));
    Dim input = output * window.stride + tap * window.dilation - window.pad;
    if (window.transposed) {
      const Dim distance = output + window.pad - tap * window.dilation;
      input = floor_div(distance, window.stride);
      connected = both(connected, equal(input * window.stride, distance));
    }
    connected = both(connected, in_range(input, extents[old.input(k)]));
    values[old.input(k)] = input;
    values[old.tap(k)] = tap;
    summed.push_back(extents[old.tap(k)]);
  }

  Stage direct = transform_dims(contraction, axis_substitution(std::move(values)));
  direct.reduction = {.extents = std::move(summed),
                      .factors = direct.sum().factors,
                      .when = connected,
                      .multiply = sum.multiply};
  return direct;
}

}  // namespace fluorite
