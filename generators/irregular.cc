#include "generators/irregular.h"

#include <algorithm>
#include <utility>

#include "ir/axes.h"

namespace fluorite {
namespace {

using Form = Reduction::Form;

Shape with_last(Shape shape, const Dim& last) {
  shape.push_back(last);
  return shape;
}

bool reads_total(const Reduction& steps) {
  return std::ranges::any_of(nodes_of(steps.factors),
                             [](const Scalar& node) { return node->op == Op::kReduced; });
}

// The stage with one more axis, over `count` pieces, and with the steps of one piece.
Stage cut(const Stage& scan, int64_t length, const Dim& count, Reduction piece) {
  const size_t rank = scan.extents.size();
  const Dim step = Dim::axis(rank) * length + Dim::axis(rank + 1);
  Stage pieces = transform_dims(scan, axis_substitution(with_last(axes(rank), step)));
  pieces.extents.push_back(count);
  piece.factors = {pieces.sum().term()};
  piece.combine = scan.sum().combine;
  pieces.reduction = std::move(piece);
  return pieces;
}

}  // namespace

std::vector<Stage> scan_in_pieces(const Stage& stage, int64_t length, int depth, Program& program) {
  const Dim steps = stage.sum().extents.front();
  if (stage.sum().form != Form::kScan || reads_total(stage.sum()) || depth == 0 ||
      program.facts.proves(at_most(steps, length))) {
    return {stage};
  }
  const size_t rank = stage.extents.size();
  const DType type = stage.value.type();
  const Dim count = ceil_div(steps, length), piece = Dim::axis(rank), step = Dim::axis(rank + 1);

  // The last piece's total is of no use.
  Stage totals = cut(stage, length, max(count - 1, 0), {.extents = {length}});
  const auto add_table = [&](std::string_view purpose) {
    // Pieces come first, so that a row of the stage has its carries side by side.
    Access table{program.add_buffer_for(stage, purpose, type, product(totals.extents)),
                 totals.extents, axes(rank + 1)};
    for (Shape* dims : {&table.shape, &table.index}) std::ranges::rotate(*dims, dims->end() - 1);
    return table;
  };
  totals.store = add_table("totals");
  Stage carries = stage;
  carries.store = add_table("carries");
  carries.reduction = {.extents = {totals.extents.back()},
                       .factors = {Scalar::load(type, totals.store)},
                       .combine = stage.sum().combine,
                       .form = Form::kScan};

  Stage pieces = cut(stage, length, count,
                     {.extents = {min(steps, length)},
                      .when = less(piece * length + step, steps),
                      .form = Form::kScan});
  Access before = carries.store;
  before.index.front() = piece - 1;
  const Dim is_carried = both(equal(step, 0), less(0, piece));
  Scalar& term = pieces.reduction.value().factors.front();
  term = select(is_carried,
                apply(stage.sum().combine, Scalar::load(type, before, is_carried), term), term);

  std::vector<Stage> all = scan_in_pieces(carries, length, depth - 1, program);
  all.insert(all.begin(), std::move(totals));
  all.push_back(std::move(pieces));
  return all;
}

bool commutes_atomically(const Stage& stage) {
  const DType type = stage.value.type();
  return stage.sum().form == Form::kScatter && type.is_integer() && type.bits >= kInt32.bits;
}

std::vector<Stage> place_last_claims(const Stage& place, Program& program) {
  const Reduction& steps = place.sum();
  const Dim size = program.buffers[place.store.buffer].size;
  const BufferId claims = program.add_buffer_for(place, "claims", kInt32, size);
  const Stage clear{.extents = {size},
                    .value = Scalar::constant(kInt32, int64_t{0}),
                    .store = {claims, {size}, axes(1)},
                    .active = place.active};

  const Index all = axes(place.all_extents().size());
  const Access nth{.shape = steps.extents,
                   .index = {all.end() - std::ssize(steps.extents), all.end()}};
  const Scalar number = cast(kInt32, Scalar::of(nth.address())), target = steps.target.value();
  Stage claim = place;
  claim.store.buffer = claims;
  claim.value = Scalar::reduced(kInt32);
  claim.reduction = {.extents = steps.extents,
                     .factors = {number},
                     .combine = Op::kMax,
                     .form = Form::kScatter,
                     .target = target};

  const Scalar last =
      Scalar::load_offset(kInt32, claim.store, apply(Op::kMax, target, Scalar::of(0)));
  Stage winners = place;
  winners.reduction.value().target =
      select(apply(Op::kEqual, last, number), target, Scalar::of(-1));
  return {clear, claim, steps_as_points(std::move(winners))};
}

Stage steps_as_points(Stage stage) {
  stage.extents = stage.all_extents();
  stage.reduction.value().extents = {1};
  return stage;
}

}  // namespace fluorite
