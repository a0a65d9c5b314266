#pragma once

#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include "schedules/cpu/register_tile.h"

namespace fluorite::cpu {

// What register tiles cost in one contraction's matrix products.
class ProductModel {
 public:
  struct Size {
    Dim positions;        // Of a whole product.
    int64_t depth = 1;    // The terms that a tile adds up at a time,
    int64_t lines = 1;    // and the lines of the panel that it reads them from.
    int64_t weights = 1;  // Of the whole contraction.
  };

  ProductModel(Size size, const Program& program, const Machine& machine);

  // The cycles for each position, to compute `rows` rows of it. A panel holds `capacity` positions.
  double cost(const RegisterTile& tile, int64_t rows, int64_t capacity) const;

  struct Variant {
    RegisterTile tile;
    Dim when;
  };
  // `tile`, after a narrower one for shapes with too few positions to fill it, if those are likely
  // or would lose much. Both read the same packed weights.
  std::vector<Variant> variants(const RegisterTile& tile) const;

 private:
  double cycles_per_term(const RegisterTile& tile) const;

  Size size_;
  const Machine& machine_;
  Interval range_;  // Of the positions.
  std::optional<int64_t> typical_;
};

// The cost of the cheapest option.
template <typename Cost>
auto least_cost(const std::vector<int>& options, const Cost& cost) {
  return std::ranges::min(options | std::views::transform(cost));
}

}  // namespace fluorite::cpu
