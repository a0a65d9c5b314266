// Which of contraction.h's schedules a layer gets, and the sizes of its tiles.

#include <algorithm>
#include <bit>
#include <cmath>

#include "generators/matrix_form.h"
#include "generators/packing.h"
#include "schedules/cuda/contraction.h"

namespace fluorite::cuda {
namespace {

constexpr int kMaxNarrowRows = 16, kNarrowColumns = 128, kSmallSide = 32, kShortestChunk = 8;
// The instructions that it takes to fetch one element of the data, which a tile's rows then share.
constexpr double kFetchCost = 8;

Dim round_up(const Dim& value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

// The instructions for one column and one step of the depth.
double step_cost(int64_t rows, int64_t tile_rows) {
  const int64_t tiles = (rows + tile_rows - 1) / tile_rows;
  return static_cast<double>(tiles) * (static_cast<double>(tile_rows) + kFetchCost);
}

// The choices for a tile's rows at shapes with plenty of columns, the best first.
std::vector<int> tile_rows(const Dim& rows) {
  const int64_t known = rows.constant().value_or(0);
  if (known == 0) return {64, 128, 32};
  if (known <= kMaxNarrowRows) return {static_cast<int>(known), 32};
  std::vector<int> options = {128, 64, 32};
  std::ranges::stable_sort(options, {}, [&](int tile) { return step_cost(known, tile); });
  return options;
}

std::vector<int> halving(int most, int least) {
  std::vector<int> values;
  for (int value = most; value >= least; value /= 2) values.push_back(value);
  return values;
}

// The longest that fits in shared memory, and adds no more than an eighth to `depth` in zeros.
int longest_chunk(int64_t depth, int element_bytes) {
  int chunk = 256 / element_bytes;
  while (chunk > kShortestChunk && (depth + chunk - 1) / chunk * chunk > depth + depth / 8)
    chunk /= 2;
  return chunk;
}

// Joining a window's phases shares the data among more rows, but can add a cell at each edge. The
// last window's always are joined, or else the stores would be strided.
Stage choose_form(const Stage& contraction, const Program& program, const Machine& machine,
                  Choices& choices) {
  std::vector<Stage> forms;
  std::vector<int> options;
  while (forms.size() < contraction.sum().windows.size()) {
    const int joined = options.emplace_back(forms.size() + 1);
    forms.push_back(matrix_form(contraction, joined, program.facts));
  }
  if (!contraction.sum().is_transposed()) return forms.front();
  const auto cost = [&](int joined) {
    const Stage& form = forms[joined - 1];
    const MatrixAxes axes(form);
    const Dim columns = form.extents[MatrixAxes::kPhase] * product(axes.columns());
    const int height = tile_rows(axes.rows()).front();
    // A narrow block's time is that of all its rows, however many multiprocessors are idle.
    const Dim blocks = ceil_div(columns, kNarrowColumns) * form.extents[MatrixAxes::kGroup];
    const int64_t busy = height > kMaxNarrowRows
                             ? machine.processors
                             : hinted_value(blocks, program).value_or(machine.processors);
    const double idling = static_cast<double>(machine.processors) /
                          static_cast<double>(std::clamp<int64_t>(busy, 1, machine.processors));
    return step_cost(typical_value(axes.rows(), program), height) * idling *
           static_cast<double>(typical_value(columns, program));
  };
  return forms[choices.choose("joined_windows", options, cost) - 1];
}

// How many rows, from the first, lie side by side in the output. More than a sector gains nothing.
int output_run(const Stage& stage, const Program& program) {
  constexpr int64_t kLongest = 8;
  const int64_t longest =
      std::min(MatrixAxes(stage).rows().constant().value_or(kLongest), kLongest);
  Index at(stage.extents.size(), 0);
  const auto address = [&](unsigned row) {
    at[MatrixAxes::kRow] = row;
    return typical_value(axis_substitution(at)(stage.store.address()), program);
  };
  unsigned run = 1;
  while (run < longest && address(run) == address(0) + run) ++run;
  return static_cast<int>(std::bit_ceil(run));
}

bool is_stored_by_depth(const Stage& stage, size_t factor) {
  return std::ranges::any_of(nodes_of({stage.sum().factors[factor]}), [&](const Scalar& node) {
    return node->access &&
           stride_along(node->access->address(), MatrixAxes(stage).channel()) == Dim(1);
  });
}

class Planner {
 public:
  Planner(const Stage& contraction, Program& program, const Machine& machine, Choices& choices)
      : program_(program),
        machine_(machine),
        choices_(choices),
        is_transposed_(contraction.sum().is_transposed()),
        stage_(choose_form(contraction, program, machine, choices)),
        axes_(stage_) {
    tile_.rows = choices.choose("rows", tile_rows(axes_.rows()));
    tile_.run = output_run(stage_, program);
    tile_.unroll = unroll_for(stage_.value);
  }

  ContractionPlan plan() && {
    PieceList pieces(stage_, program_);
    if (tile_.rows <= kMaxNarrowRows) {
      add_narrow(pieces);
    } else {
      add_tiled(pieces);
    }
    return {.packing = std::move(packing_), .pieces = std::move(pieces).take()};
  }

 private:
  bool has_constant_weights() const {
    return program_.is_constant(
        {.extents = {stage_.extents[MatrixAxes::kGroup], axes_.rows(), axes_.channels()},
         .value = stage_.sum().factors[1]});
  }

  // As [group, phase, tap, channel, row], padded to these extents.
  void pack(const Dim& taps, const Dim& channels) {
    const Shape extents = {stage_.extents[MatrixAxes::kGroup], stage_.extents[MatrixAxes::kPhase],
                           taps, channels, round_up(axes_.rows(), tile_.rows)};
    const std::vector<size_t> order = {MatrixAxes::kGroup, MatrixAxes::kPhase, axes_.tap(),
                                       axes_.channel(), MatrixAxes::kRow};
    const Shape all = stage_.all_extents();
    Index source(all.size(), 0), at;
    Dim present = axes_.has_tap();
    for (const size_t axis : order) {
      source[axis] = Dim::axis(at.size());
      at.push_back(Dim::axis(axis));
      present = both(present, less(Dim::axis(axis), all[axis]));
    }
    const Stage& packing = packing_.emplace(
        pack_weights(stage_, extents, source, axis_substitution(source)(present), program_));

    Reduction sum = stage_.sum();
    sum.factors[1] = Scalar::load(packing.value.type(), {packing.store.buffer, extents, at});
    stage_.reduction = std::move(sum);
    tile_.packed = true;
  }

  Grid grid_of(const MatrixTile& tile) const {
    return Grid::of({stage_.extents[MatrixAxes::kGroup], product(axes_.columns()),
                     stage_.extents[MatrixAxes::kPhase], axes_.rows()},
                    {1, tile.columns, 1, tile.rows});
  }

  void add_narrow(PieceList& pieces) {
    constexpr int64_t kMaxUnrolledTerms = 32;
    // Packing lets one load fetch four rows' weights.
    if (tile_.rows > 2 && has_constant_weights()) {
      tile_.rows = (tile_.rows + kQuad - 1) / kQuad * kQuad;
      pack(axes_.taps(), axes_.channels());
    }
    const int64_t channels = axes_.channels().constant().value_or(kMaxElements);
    Narrow form;
    form.tile = tile_;
    form.tile.columns = choices_.choose("columns", {kNarrowColumns, 256, 64});
    form.unrolled_channels = static_cast<int>(
        std::clamp<int64_t>(channels, 1, choices_.choose("unrolled_channels", {8, 4, 16})));
    form.unrolls_taps = channels * axes_.taps() <= kMaxUnrolledTerms;
    pieces.add(form, stage_, grid_of(form.tile));
  }

  void add_tiled(PieceList& pieces) {
    Tiled form;
    const int64_t channels = axes_.channels().constant().value_or(kSmallSide);
    const auto element_bytes = static_cast<int>(stage_.sum().factors[0].type().bytes());
    form.spans_taps = axes_.taps() > 1 && channels > 0 && channels < kShortestChunk;
    const int longest =
        longest_chunk(channels * (form.spans_taps ? axes_.taps() : 1), element_bytes);
    form.chunk = choices_.choose("chunk", halving(longest, kShortestChunk));
    // Weights of one tap are a matrix as they stand, and not worth a pass in every run.
    if (form.spans_taps) {
      pack(ceil_div(round_up(channels * axes_.taps(), form.chunk), channels), channels);
    } else if (axes_.taps() > 1 || has_constant_weights()) {
      pack(axes_.taps(), round_up(axes_.channels(), form.chunk));
    }
    form.data_by_depth = is_stored_by_depth(stage_, 0);
    form.weights_by_depth = is_stored_by_depth(stage_, 1);
    // A Conv's padding is zeros by definition.
    form.repairs = is_transposed_ && stage_.sum().when != 1;
    form.tile = tile_;

    // 128 threads of 64 sums each, which as float64 would not fit in their registers.
    if (element_bytes == 4) {
      Tiled large = form;
      large.chunk = std::min(form.chunk, 2 * kShortestChunk);
      large.tile.columns = tile_.rows == 128 ? 64 : 128;
      large.thread_rows = tile_.rows == kSmallSide ? kQuad : 2 * kQuad;
      large.thread_columns = 2 * kQuad;
      const Grid grid = grid_of(large.tile);
      // Small tiles take this much longer for each sum, so they finish sooner only if large ones
      // would leave more than that share of the multiprocessors idle.
      const double small_cost = tile_.rows == kSmallSide ? 1.2 : 1.75;
      const auto balanced = static_cast<int>(static_cast<double>(machine_.processors) / small_cost);
      const int enough_blocks =
          choices_.choose("enough_blocks", preferring(balanced, {128, 32, 512, 1, 4096}));
      pieces.add(large, stage_, grid, at_most(enough_blocks, grid.tiles()));
    }
    // With few blocks, the time is that of one block's chunks in turn. So they are long, and
    // shared.
    form.tile.rows = form.tile.columns = kSmallSide;
    form.tile.slices = choices_.choose(
        "slices", halving(std::min(form.chunk / kShortestChunk, 16 / element_bytes), 1));
    pieces.add(form, stage_, grid_of(form.tile));
  }

  Program& program_;
  const Machine& machine_;
  Choices& choices_;
  bool is_transposed_;
  Stage stage_;
  MatrixAxes axes_;
  MatrixTile tile_;
  std::optional<Stage> packing_;
};

}  // namespace

std::optional<ContractionPlan> plan_contraction(const Stage& contraction, Program& program,
                                                const Machine& machine, Choices& choices) {
  if (!has_matrix_form(contraction)) return std::nullopt;
  return Planner(contraction, program, machine, choices).plan();
}

}  // namespace fluorite::cuda
