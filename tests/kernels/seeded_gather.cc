#include "seeded_gather.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "support/random.h"

namespace fluorite::test {
namespace {

constexpr int64_t kLargestExtent = 10;

using Permutation = std::vector<int64_t>;

Permutation identity(int64_t rank) {
  Permutation permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

std::vector<Permutation> all_permutations() {
  std::vector<Permutation> all;
  for (int64_t rank = 2; rank <= 5; ++rank) {
    Permutation permutation = identity(rank);
    do {
      all.push_back(permutation);
    } while (std::ranges::next_permutation(permutation).found);
  }
  return all;
}

// How a case departs from branches that are alike and declared with plain symbols.
struct Traits {
  bool is_static;
  bool anonymous_dims;     // Every varying extent is "?", so only run-time guards relate them.
  bool differing_layouts;  // Each branch has its own rank, permutation and flatten axis.
  bool mixed_spellings;
  bool refactored;  // The shared extent is a different product in each branch.
};

Branch draw_branch(Permutation permutation, Spelling spelling, Random& random) {
  Branch branch{.permutation = std::move(permutation), .spelling = spelling};
  // Axes 0 and `rank` make one side of the matrix trivial, so they are the rarer draws.
  const int64_t rank = branch.rank();
  branch.flatten_axis = random.one_in(3) ? random.between(0, rank) : random.between(1, rank - 1);
  if (branch.flatten_axis < rank && random.one_in(3)) branch.flatten_axis -= rank;
  branch.shape_form = static_cast<ShapeForm>(random.between(0, 3));
  branch.borrows_extent = random.one_in(3);
  return branch;
}

std::vector<Branch> draw_branches(int seed, const Traits& traits, Random& random) {
  static const std::vector<Permutation> permutations = all_permutations();
  const auto any_spelling = [&] { return static_cast<Spelling>(random.between(0, 4)); };
  const int64_t count = random.one_in(10) ? random.between(7, 9) : random.between(1, 6);
  const Branch first =
      draw_branch(permutations[seed % permutations.size()], any_spelling(), random);

  std::vector<Branch> branches(count, first);
  for (Branch& branch : std::span(branches).subspan(1)) {
    if (traits.differing_layouts) {
      Permutation permutation = identity(random.between(2, 5));
      random.shuffle(permutation);
      branch = draw_branch(permutation, first.spelling, random);
    }
    if (traits.mixed_spellings) branch.spelling = any_spelling();
  }
  for (Branch& branch : branches) {
    // The only constant shape that suits symbolic extents is [0, -1].
    if (branch.spelling == Spelling::kConstantShape && !traits.is_static) branch.flatten_axis = 1;
  }
  return branches;
}

// The input axes whose product every branch must agree on.
std::span<const int64_t> shared_axes(const Gather& gather, const Branch& branch) {
  const std::span<const int64_t> axes(branch.permutation);
  return gather.joins_rows() ? axes.subspan(branch.row_axes()) : axes.first(branch.row_axes());
}

// Redraws every shape, keeping about a third of the unshared extents of `previous`, if it has any.
std::vector<Shape> draw_shapes(const Gather& gather, const Traits& traits,
                               const std::vector<Shape>& previous, Random& random) {
  size_t factor_count = SIZE_MAX;
  for (const Branch& branch : gather.branches) {
    factor_count = std::min(factor_count, shared_axes(gather, branch).size());
  }
  Shape factors(factor_count);
  for (int64_t& factor : factors) factor = random.between(1, kLargestExtent);

  std::vector<Shape> shapes;
  for (const Branch& branch : gather.branches) {
    Shape shape(branch.rank());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool keep = !previous.empty() && (shapes.size() + axis) % 3 == 0;
      shape[axis] = keep ? previous[shapes.size()][axis] : random.between(1, kLargestExtent);
    }
    const std::span<const int64_t> axes = shared_axes(gather, branch);
    for (const int64_t axis : axes) shape[axis] = 1;
    for (size_t k = 0; k < factors.size(); ++k) {
      shape[axes[traits.refactored ? random.between(0, axes.size() - 1) : k]] *= factors[k];
    }
    shapes.push_back(shape);
  }
  return shapes;
}

// An extent that never varies is declared as a number, and extents that vary alike share a symbol.
std::string declared_dim(const SeededGather& seeded, const Traits& traits, size_t branch,
                         size_t axis) {
  Shape extents;
  for (const std::vector<Shape>& shapes : seeded.runs) extents.push_back(shapes[branch][axis]);
  if (std::ranges::count(extents, extents[0]) == kRunsPerGather) return std::to_string(extents[0]);
  if (traits.anonymous_dims) return "?";
  return fmt::format("{}_is_{}", seeded.gather.name, fmt::join(extents, "_"));
}

}  // namespace

SeededGather seeded_gather(int seed) {
  Random random(seed);
  const Traits traits{.is_static = random.one_in(2),
                      .anonymous_dims = random.one_in(3),
                      .differing_layouts = random.one_in(3),
                      .mixed_spellings = random.one_in(4),
                      .refactored = random.one_in(3)};
  SeededGather seeded{.gather = {.name = fmt::format("seed{}", seed),
                                 .branches = draw_branches(seed, traits, random),
                                 .concat_axis = random.between(-2, 1)}};
  std::vector<Shape> shapes;
  for (std::vector<Shape>& run : seeded.runs) {
    if (shapes.empty() || !traits.is_static) {
      shapes = draw_shapes(seeded.gather, traits, shapes, random);
    }
    run = shapes;
  }
  for (size_t index = 0; index < shapes.size(); ++index) {
    for (size_t axis = 0; axis < shapes[index].size(); ++axis) {
      seeded.gather.branches[index].dims.push_back(declared_dim(seeded, traits, index, axis));
    }
  }
  return seeded;
}

}  // namespace fluorite::test
