// NonMaxSuppression. Each turn picks the best candidate that is left in every row, a row being one
// class of one image, and tests all the others against it at once.

#include <array>
#include <cmath>

#include "graph/host.h"
#include "graph/ops/arithmetic.h"
#include "graph/ops/compaction.h"
#include "graph/ops/families.h"
#include "graph/ops/ordering.h"
#include "graph/ops/shape_rules.h"

namespace fluorite {
namespace {

enum Operand : uint8_t { kBoxes, kScores, kMostPerRow, kOverlapLimit, kScoreLimit };

// A candidate's state is one of these, or else the number of the turn that picked it, from 1.
constexpr int64_t kUndecided = 0, kSuppressed = -1;

// The least and the greatest coordinate along each of two axes.
using Box = std::array<std::array<Scalar, 2>, 2>;

Scalar area(const Box& box) { return (box[0][1] - box[0][0]) * (box[1][1] - box[1][0]); }

Scalar overlaps(const Box& a, const Box& b, const Scalar& limit) {
  const Scalar zero = like(limit, 0);
  const auto common = [&](size_t axis) {
    return max(zero, min(a[axis][1], b[axis][1]) - max(a[axis][0], b[axis][0]));
  };
  const Scalar shared = common(0) * common(1);
  return shared > zero && shared / (area(a) + area(b) - shared) > limit;
}

// Its stages' axes are the image, the class, and a candidate.
class Suppressor {
 public:
  explicit Suppressor(const OpView& op)
      : op_(op),
        rows_(slice(op.input_shape(kScores), 0, 2)),
        shape_(join({rows_, {op.host().add_symbol("candidates")}})),
        candidates_(compact(op, op.input_shape(kScores), is_candidate(), shape_.back())),
        scores_(op.tabulate(shape_, op.input_array(kScores).pick(row_start_, 2, own_box()))),
        edges_(edge_tables()) {}

  // One row for each pick: the image, the class and the box.
  std::vector<Stage> stages() const {
    const Array states = decide();
    const Array picks = in_order(states);
    const Scalar pick = picks({Dim::axis(0)}), row = pick / int32(shape_.back());
    const std::array columns = {
        row / int32(rows_[1]), apply(Op::kRem, row, int32(rows_[1])),
        candidates_.positions.viewed_as({product(shape_)}).pick({0}, 0, pick)};
    std::vector<Stage> stages;
    for (const Scalar& column : columns) {
      stages.push_back(op_.fill_part(0, {op_.count()}, {Dim::axis(0), std::ssize(stages)},
                                     cast(kInt64, column)));
    }
    return stages;
  }

 private:
  Scalar setting(size_t input, DType type) const {
    return op_.has_input(input) ? op_.load_single(input) : Scalar::constant(type, int64_t{0});
  }

  Scalar is_candidate() const {
    const Scalar score = op_.load(kScores, at_);
    return op_.has_input(kScoreLimit) ? score > op_.load_single(kScoreLimit)
                                      : apply(Op::kEqual, score, score);
  }

  Scalar own_box() const { return candidates_.positions(at_); }

  std::vector<Array> edge_tables() const {
    std::vector<Array> tables;
    for (const int64_t axis : {0, 1}) {
      const Scalar a = op_.input_array(kBoxes).pick({at_[0], 0, axis}, 1, own_box());
      const Scalar b = op_.input_array(kBoxes).pick({at_[0], 0, axis + 2}, 1, own_box());
      const bool is_centred = op_.flag("center_point_box");
      tables.push_back(op_.tabulate(shape_, is_centred ? a - b / like(b, 2) : min(a, b)));
      tables.push_back(op_.tabulate(shape_, is_centred ? a + b / like(b, 2) : max(a, b)));
    }
    return tables;
  }

  Box box(const std::function<Scalar(const Array&)>& read) const {
    return {{{read(edges_[0]), read(edges_[1])}, {read(edges_[2]), read(edges_[3])}}};
  }

  Scalar over_row(Op combine, const Scalar& term) const {
    return op_.precompute(
        rows_, Scalar::reduced(term.type()), row_,
        Reduction{.extents = {shape_.back()}, .factors = {term}, .combine = combine});
  }

  Scalar may_pick_after(const Dim& turns) const {
    return Scalar::of(turns) < setting(kMostPerRow, kInt64);
  }

  Array take_turn(const Array& states, const Dim& turn) const {
    const Scalar state = states(at_), score = scores_(at_), self = int32(at_.back());
    const Scalar is_open = apply(Op::kEqual, state, int32(kUndecided));
    const Scalar best = over_row(Op::kMax, select(is_open, score, like(score, -HUGE_VAL)));
    const Scalar pick = over_row(Op::kMin, select(is_open && apply(Op::kEqual, score, best), self,
                                                  int32(shape_.back() - 1)));
    const Scalar loses =
        !may_pick_after(turn) ||
        overlaps(box([&](const Array& edge) { return edge(at_); }),
                 box([&](const Array& edge) { return edge.pick(row_start_, 2, pick); }),
                 setting(kOverlapLimit, kFloat32));
    const Scalar outcome = select(apply(Op::kEqual, self, pick), int32(turn),
                                  select(loses, int32(kSuppressed), state));
    return op_.tabulate(shape_, select(is_open, outcome, state));
  }

  Array decide() const {
    Host& host = op_.host();
    const Dim turn = host.add_symbol("turn"), goes_on = host.add_symbol("goes_on");
    const Scalar exists = int32(at_.back()) < candidates_.counts(row_);
    const Array initial = op_.tabulate(
        shape_, select(exists && may_pick_after(0), int32(kUndecided), int32(kSuppressed)));
    const auto next = [&](BufferId buffer) -> Host::Turn {
      const Array states = take_turn({buffer, initial.type}, turn);
      const Scalar is_open = cast(kInt32, apply(Op::kEqual, states(at_), int32(kUndecided)));
      host.bind(
          op_.tabulate({}, Scalar::reduced(kInt32),
                       Reduction{.extents = shape_, .factors = {is_open}, .combine = Op::kMax}),
          {goes_on});
      return {states, {{turn, turn + 1}}};
    };
    return {host.repeat(initial, {{turn, 1}, {goes_on, shape_.back()}}, less(0, goes_on), next),
            initial.type};
  }

  // The picks, as positions in the flattened states. Binds their count.
  Array in_order(const Array& states) const {
    const Scalar state = states(at_);
    const Array counts = op_.tabulate(
        rows_, max(Scalar::reduced(kInt32), int32(0)),
        Reduction{.extents = {shape_.back()}, .factors = {state}, .combine = Op::kMax});
    const Shape flat = {product(rows_)};
    const Array ends = running_totals(op_, flat, counts.viewed_as(flat)(axes(1)));
    op_.host().bind(op_.tabulate({}, final_sum(ends, {})), {op_.count()});

    const Scalar first = ends.viewed_as(rows_)(row_) - counts(row_);
    return placed(op_, {op_.count()}, {}, shape_,
                  select(state > int32(0), first + state, int32(0)) - int32(1),
                  int32(states.access(at_).address()));
  }

  const Index at_ = axes(3), row_ = axes(2), row_start_ = join({row_, {0}});
  const OpView& op_;
  Shape rows_, shape_;
  Compaction candidates_;
  Array scores_;
  std::vector<Array> edges_;
};

TensorType suppression_type(const OpView& op) {
  const Shape scores = op.input_shape(kScores);
  op.require(scores.size() == 3, {"its scores have the shape {}", {scores}},
             "give them the axes [batch, class, box]");
  require_shape(op, kBoxes, {scores[0], scores[2], 4});
  for (const size_t input : {kMostPerRow, kOverlapLimit, kScoreLimit}) {
    if (op.has_input(input)) require_single_element(op, input);
  }
  return {kInt64, {op.count(), 3}};
}

std::vector<Stage> suppression_stages(const OpView& op, size_t /*output*/) {
  return Suppressor(op).stages();
}

constexpr OpDef kOps[] = {
    {.name = "NonMaxSuppression",
     .type = suppression_type,
     .lower = suppression_stages,
     .is_opaque = true,
     .counts = one_count},
};

}  // namespace

std::span<const OpDef> suppression_ops() { return kOps; }

}  // namespace fluorite
