#include "schedules/cpu/shuffles.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

// An element's place is a row and a lane, and a round moves bits between the two: the row's bit
// `row_bit` goes in at lane bit `enters`, the lane bits above shift up, and bit `leaves` takes its
// place in the row.
struct Round {
  int row_bit, enters, leaves;
};

std::vector<Round> rounds_for(int row_bits, int lane_bits, int element_bytes) {
  // Shuffles that stay within 16 bytes, or move whole groups of 16 bytes, are the cheap ones.
  const int group_bits = std::countr_zero(16U / element_bytes);
  const int zipped = row_bits == lane_bits ? std::min(group_bits, row_bits) : row_bits;
  std::vector<Round> rounds;
  for (int bit = zipped; bit-- > 0;) {
    rounds.push_back({bit, 0, (row_bits == lane_bits ? zipped : lane_bits) - 1});
  }
  for (int bit = zipped; bit < row_bits; ++bit) rounds.push_back({bit, bit, bit});
  return rounds;
}

// Indices into the two rows that differ in the round's bit, for the one where it becomes `half`.
std::vector<int> shuffle_indices(const Round& round, int lanes, int half) {
  const int below = (1 << round.enters) - 1, through = (2 << round.leaves) - 1;
  std::vector<int> indices;
  for (int lane = 0; lane < lanes; ++lane) {
    const int shifted = (lane & through) >> (round.enters + 1) << round.enters;
    const int source = (lane & ~through) | half << round.leaves | shifted | (lane & below);
    indices.push_back((lane >> round.enters & 1) * lanes + source);
  }
  return indices;
}

class ShuffleNetworks : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Shuffle* op) override {
    const auto count = static_cast<unsigned>(op->vectors.size());
    const auto lanes = static_cast<unsigned>(op->vectors.front().type().lanes());
    if (!op->is_interleave() || count < 4 || count > lanes || !std::has_single_bit(count) ||
        !std::has_single_bit(lanes)) {
      return IRMutator::visit(op);
    }

    std::vector<std::pair<std::string, Expr>> lets;
    const auto named = [&](const Expr& value) {
      return Variable::make(value.type(), lets.emplace_back(unique_name('s'), value).first);
    };
    std::vector<Expr> rows;
    for (const Expr& vector : op->vectors) rows.push_back(named(mutate(vector)));
    for (const Round& round :
         rounds_for(std::countr_zero(count), std::countr_zero(lanes), op->type.bytes())) {
      const std::vector<Expr> before = rows;
      const unsigned bit = 1U << round.row_bit;
      for (unsigned row = 0; row < count; ++row) {
        const int half = (row & bit) != 0 ? 1 : 0;
        rows[row] = named(Shuffle::make({before[row & ~bit], before[row | bit]},
                                        shuffle_indices(round, static_cast<int>(lanes), half)));
      }
    }

    Expr result = Shuffle::make_concat(rows);
    for (const auto& [name, value] : std::views::reverse(lets)) {
      result = Let::make(name, value, result);
    }
    return result;
  }
};

}  // namespace

std::unique_ptr<IRMutator> shuffle_network_pass() { return std::make_unique<ShuffleNetworks>(); }

}  // namespace fluorite::cpu
