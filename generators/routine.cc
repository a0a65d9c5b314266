#include "generators/routine.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace fluorite {
namespace {

template <typename T>
size_t position_or_append(std::vector<T>& items, const T& item) {
  const auto position = static_cast<size_t>(std::ranges::find(items, item) - items.begin());
  if (position == items.size()) items.push_back(item);
  return position;
}

class Abstractor {
 public:
  explicit Abstractor(BoundRoutine& bound) : bound_(bound) {}

  Dim operator()(const Dim& dim) {
    if (!dim.has_axes()) return argument(dim);

    // Sum the coefficients of each product of axes, in order of appearance.
    std::vector<Dim> products, coefficients;
    for (const Term& term : dim.terms()) {
      Dim varying = 1, fixed = term.coefficient;
      for (const AtomPtr& factor : term.factors) {
        if (factor->has_axes) {
          varying *= atom(factor);
        } else {
          fixed *= Dim(factor);
        }
      }
      const size_t position = position_or_append(products, varying);
      coefficients.resize(products.size());
      coefficients[position] += fixed;
    }
    Dim sum = 0;
    for (size_t k = 0; k < products.size(); ++k) sum += products[k] * argument(coefficients[k]);
    return sum;
  }

  // Only the address is left, with the buffer's own number.
  Access access(const Access& original) {
    return {.buffer = position_or_append(bound_.buffers, original.buffer),
            .shape = {0},
            .index = {original.address()}};
  }

 private:
  Dim atom(const AtomPtr& original) {
    std::vector<Dim> args;
    for (const Dim& arg : original->args) args.push_back((*this)(arg));
    return with_args(original, args);
  }

  // A constant factor stays in the routine, where it can prove alignment.
  Dim argument(const Dim& value) {
    if (value.constant()) return value;
    int64_t factor = 0;
    for (const Term& term : value.terms()) factor = std::gcd(factor, term.coefficient);
    const size_t id = position_or_append(bound_.arguments, floor_div(value, factor));
    return factor * Dim::symbol(static_cast<int>(id), fmt::format("a{}", id));
  }

  BoundRoutine& bound_;
};

}  // namespace

BoundRoutine abstract_routine(const std::vector<TiledStage>& parts, const Program& program) {
  BoundRoutine bound;
  Abstractor abstract(bound);
  for (auto [stage, grid] : parts) {
    stage.origins.clear();
    stage.active = 1;  // The caller folds it into the number of tasks.
    stage.store = abstract.access(stage.store);
    stage = transform_scalars(std::move(stage), [&](ScalarNode node) {
      if (node.access) node.access = abstract.access(*node.access);
      return Scalar(std::move(node));
    });
    stage = transform_dims(std::move(stage), std::ref(abstract));
    for (Shape* dims : {&grid.extents, &grid.tile, &grid.counts}) {
      for (Dim& dim : *dims) dim = abstract(dim);
    }
    bound.routine.parts.push_back({.stage = std::move(stage), .grid = std::move(grid)});
  }
  for (const BufferId buffer : bound.buffers) {
    bound.routine.buffer_types.push_back(program.buffers[buffer].type);
  }
  bound.routine.argument_count = bound.arguments.size();
  return bound;
}

std::string to_string(const Routine& routine) {
  std::string text = fmt::format("{} arguments, buffers", routine.argument_count);
  for (const DType type : routine.buffer_types) text += " " + to_string(type);
  for (const auto& [stage, grid] : routine.parts) {
    text += fmt::format("\n{} in {} tiles of {}\n{}", to_string(grid.extents),
                        to_string(grid.counts), to_string(grid.tile), to_string(stage));
  }
  return text;
}

}  // namespace fluorite
