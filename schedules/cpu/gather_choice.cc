// Which of gather.h's schedules a stage gets, and at which shapes.

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/axes.h"
#include "schedules/cpu/gather.h"
#include "schedules/cpu/tasks.h"

namespace fluorite::cpu {
namespace {

constexpr int64_t kMaxUnrolled = 8;
constexpr int kMinTileSide = 4;

Stage with_last_axes(const Stage& stage, size_t second_last, size_t last) {
  std::vector<size_t> order(stage.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t axis) { return axis == second_last || axis == last; });
  order.insert(order.end(), {second_last, last});
  return reorder_axes(stage, order);
}

// Whether `address` packs a short, constant `inner` axis densely inside `outer`.
bool interleaves(const Stage& stage, const Dim& address, size_t outer, size_t inner) {
  const Dim& extent = stage.extents[inner];
  return extent.constant().value_or(kMaxUnrolled + 1) <= kMaxUnrolled &&
         stride_along(address, inner) == Dim(1) && stride_along(address, outer) == extent;
}

// Each call takes the shapes that it can from those that earlier ones left.
class CallList {
 public:
  CallList(const Program& program, Choices& choices, Dim active)
      : program_(program), choices_(choices), left_(std::move(active)) {}

  template <typename Form>
  void add(Form form, int lanes, const Stage& stage, std::vector<int64_t> last_granules,
           const Dim& possible) {
    Facts facts = Facts::within(program_.facts);
    facts.assume(left_);
    if (left_ == 0 || facts.simplify(possible) == 0) return;

    const Dim cost = point_cost(stage, lanes);
    const int64_t points =
        std::max<int64_t>(task_picoseconds(choices_) / typical_value(cost, program_), 1);
    last_granules.insert(last_granules.begin(), stage.extents.size() - last_granules.size(), 1);
    calls_.push_back(make_call(stage, grid_of_runs(stage.extents, points, last_granules),
                               std::make_shared<Form>(std::move(form)), both(left_, possible),
                               cost * product(stage.extents), program_));
    left_ = both(left_, negation(facts.simplify(possible)));
  }

  std::vector<Call> take() && { return std::move(calls_); }

 private:
  const Program& program_;
  Choices& choices_;
  Dim left_;
  std::vector<Call> calls_;
};

void add_interleave(CallList& calls, const Stage& stage, int lanes) {
  const size_t rank = stage.extents.size();
  Interleave form;
  form.lanes = lanes;
  calls.add(form, lanes, stage, {lanes, stage.extents.back().constant().value_or(1)},
            at_most(lanes, stage.extents[rank - 2]));
}

// The axes outside a tile, in the order of the strides with which it is read.
Stage following_the_input(const Stage& stage, const Program& program) {
  const size_t last = stage.extents.size() - 1;
  const std::vector<Scalar> loads = stage.loads();
  const Dim address =
      (*std::ranges::find_if(loads,
                             [&](const Scalar& load) { return runs_across(load, last - 1, last); }))
          ->loaded()
          .address();
  std::vector<size_t> order(last + 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order.begin(), order.end() - 2, std::greater<>(), [&](size_t axis) {
    return std::abs(typical_value(stride_along(address, axis).value_or(0), program));
  });
  return reorder_axes(stage, order);
}

// Whether tiles of half the side are faster on a plane of these extents. They take longer for each
// element, but the last tile along an axis repeats fewer.
Dim suits_half_side(const Dim& rows, const Dim& columns, int side) {
  const auto covered = [&](int64_t tile) {
    return ceil_div(rows, tile) * ceil_div(columns, tile) * tile * tile;
  };
  return at_most(5 * covered(side / 2), 4 * covered(side));
}

// Whether that is likely enough to compile them for. Beside a known extent, an unknown one is long.
bool wants_half_side(const Dim& rows, const Dim& columns, int side, const Program& program) {
  const std::optional<int64_t> height = hinted_value(rows, program),
                               width = hinted_value(columns, program);
  return (!height && !width) ||
         suits_half_side(height.value_or(side), width.value_or(side), side) == 1;
}

// The widest tile that can fit, one for shapes that it would fit badly, and one for small shapes.
void add_transposes(CallList& calls, Stage stage, int lanes, const Program& program,
                    Choices& choices) {
  const size_t rank = stage.extents.size();
  if (rank > 3 && choices.choose("follows_input", {0, 1}) != 0)
    stage = following_the_input(stage, program);
  std::vector<int> sides = {16, 8, kMinTileSide};
  std::erase_if(sides, [&](int side) { return side > lanes; });
  if (sides.empty()) return;

  const Dim &rows = stage.extents[rank - 2], &columns = stage.extents[rank - 1];
  const Dim shorter = min(rows, columns);
  const int64_t most =
      std::clamp<int64_t>(program.facts.range(shorter).most, 1, choices.choose("side", sides));
  const auto widest = static_cast<int>(std::bit_floor(static_cast<uint64_t>(most)));
  if (widest < kMinTileSide) return;
  Transpose form;
  // A kilobyte of each row at a time lets the prefetcher follow the loads.
  form.run = choices.choose("run", {16, 64, 4, 1, 8, 2});
  const auto add = [&](int side, const Dim& condition) {
    form.side = side;
    calls.add(form, side / 2, stage, {int64_t{side} * form.run, side},
              both(condition, at_most(side, shorter)));
  };
  const bool has_half =
      widest > 2 * kMinTileSide && wants_half_side(rows, columns, widest, program);
  add(widest, has_half ? negation(suits_half_side(rows, columns, widest)) : 1);
  if (has_half) add(widest / 2, 1);
  add(kMinTileSide, 1);
}

void add_shuffling_forms(CallList& calls, const Stage& stage, int lanes, const Program& program,
                         Choices& choices) {
  const size_t last = stage.extents.size() - 1;
  const std::optional<size_t> across = crossing_axis(stage);
  // A masked access that is not contiguous would go lane by lane.
  const bool masked = stage.when != 1 || std::ranges::any_of(stage.loads(), [](const Scalar& load) {
                        return load->dim != 1;
                      });
  if (!across) return;

  const auto loads_interleaved = [&](const Scalar& load) {
    return interleaves(stage, load->loaded().address(), last, *across);
  };
  if (!masked && interleaves(stage, stage.store.address(), *across, last)) {
    add_interleave(calls, with_last_axes(stage, *across, last), lanes);
  } else if (!masked && std::ranges::any_of(stage.loads(), loads_interleaved)) {
    add_interleave(calls, with_last_axes(stage, last, *across), lanes);
  } else {
    add_transposes(calls, with_last_axes(stage, *across, last), lanes, program, choices);
  }
}

// Lanes pay only if most accesses are whole vectors, or there is arithmetic to share.
int stream_lanes(const Stage& stage, int lanes, const Program& program) {
  const size_t last = stage.extents.size() - 1;
  const auto is_scattered = [&](const Scalar& load) {
    const std::optional<Dim> stride = stride_along(load->loaded().address(), last);
    return stride && (!stride->constant() || std::abs(stride->constant().value_or(0)) > 2);
  };
  const bool scatters = stride_along(stage.store.address(), last).value_or(1) != 1;
  if ((scatters || std::ranges::any_of(stage.loads(), is_scattered)) && work_of(stage.value) < 8) {
    return 1;
  }
  return lanes_within(stage.extents[last], lanes, program);
}

}  // namespace

std::vector<Call> gather_calls(const Stage& original, const Program& program,
                               const Machine& machine, Choices& choices) {
  std::vector<Call> all;
  for (const Stage& variant : broadcast_variants(original, program)) {
    const Stage stage = in_store_order(variant, program);
    const int lanes = lanes_for(stage, machine);
    CallList calls(program, choices, less(0, product(stage.extents)));
    add_shuffling_forms(calls, stage, lanes, program, choices);
    Stream form;
    form.lanes = stream_lanes(stage, lanes, program);
    if (form.lanes == lanes) form.lanes *= choices.choose("vectors", {1, 2, 4});
    calls.add(form, form.lanes, stage, {form.lanes}, 1);
    std::ranges::move(std::move(calls).take(), std::back_inserter(all));
  }
  return all;
}

}  // namespace fluorite::cpu
