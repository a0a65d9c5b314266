#include "schedules/cpu/product_model.h"

#include <algorithm>

#include "schedules/cpu/panel.h"

namespace fluorite::cpu {
namespace {

// A core starts two multiply-adds and two loads in each cycle. The rest are in cycles.
constexpr double kPorts = 2, kMultiplyAddLatency = 5, kLoopStep = 0.12, kColumnStart = 30;
// For a vector that is not in the nearest cache.
constexpr double kFarLoad = 2.3;

// What to plan for if the user gives no range. Larger shapes care less about the choice.
constexpr int64_t kModeratePositions = 512;
// A variant for shapes that nobody called typical must save this many cycles to be worth compiling.
constexpr double kLeastSaving = 1e5;

}  // namespace

ProductModel::ProductModel(Size size, const Program& program, const Machine& machine)
    : size_(std::move(size)),
      machine_(machine),
      range_(program.facts.range(size_.positions)),
      typical_(hinted_value(size_.positions, program)) {}

double ProductModel::cycles_per_term(const RegisterTile& tile) const {
  const bool is_near =
      size_.lines * tile.vectors * machine_.vector_bytes < machine_.nearest_cache_bytes;
  return kLoopStep +
         std::max({tile.vectors * tile.rows / kPorts, (tile.vectors + tile.rows) / kPorts,
                   kMultiplyAddLatency, is_near ? 0 : tile.vectors * kFarLoad});
}

double ProductModel::cost(const RegisterTile& tile, int64_t rows, int64_t capacity) const {
  const double stores = tile.vectors * tile.rows;
  const double one_tile = static_cast<double>(size_.depth) * cycles_per_term(tile) + stores;
  const double column =
      static_cast<double>(round_up(rows, tile.rows)) / tile.rows * one_tile + kColumnStart;

  // A panel's last column is only partly used: by half, unless the number of positions is known. A
  // typical number that is under one vector is left to the narrow variant, if there are others.
  const int64_t known =
      std::max<int64_t>(typical_ > tile.lanes ? typical_.value_or(0) : range_.most, 1);
  const int64_t positions = std::min({known, capacity, kModeratePositions});
  const int64_t covered =
      positions == known ? round_up(positions, tile.width()) : positions + tile.width() / 2;
  return column / tile.width() * static_cast<double>(covered) / static_cast<double>(positions);
}

std::vector<ProductModel::Variant> ProductModel::variants(const RegisterTile& tile) const {
  const RegisterTile narrow{.lanes = tile.lanes, .vectors = 1, .rows = tile.rows};
  const double wide_cycles = cycles_per_term(tile), narrow_cycles = cycles_per_term(narrow);
  // The most positions for which narrow tiles take clearly less than one wide tile.
  const int64_t limit = static_cast<int64_t>(0.9 * wide_cycles / narrow_cycles) * tile.lanes;
  const double saving =
      (wide_cycles - narrow_cycles) * static_cast<double>(size_.weights) / tile.rows;
  const bool is_wanted = typical_.value_or(kMaxElements) <= limit || saving >= kLeastSaving;
  if (limit < std::max<int64_t>(range_.least, 1) || !is_wanted) return {{tile, 1}};
  const Dim is_narrow = at_most(size_.positions, limit);
  return {{narrow, is_narrow}, {tile, negation(is_narrow)}};
}

}  // namespace fluorite::cpu
