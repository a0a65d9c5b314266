// How many threads share each output of a reduction. It depends on the shape alone, never on the
// GPU, so results are repeatable.

#include <algorithm>

#include "ir/axes.h"
#include "schedules/cuda/team.h"

namespace fluorite::cuda {
namespace {

// The most terms that one thread should add up in a row, to keep the rounding error small.
constexpr int64_t kMaxTurns = 1024;

// Whether more loads are contiguous along the last reduced axis than along the last of the output.
bool runs_along_terms(const Stage& stage) {
  const std::vector<Scalar> nodes = nodes_of(stage.sum().factors);
  const auto contiguous_along = [&](size_t axis) {
    return std::ranges::count_if(nodes, [&](const Scalar& node) {
      return node->access && stride_along(node->access->address(), axis) == Dim(1);
    });
  };
  return contiguous_along(stage.all_extents().size() - 1) >
         contiguous_along(stage.extents.size() - 1);
}

}  // namespace

void add_teams(PieceList& pieces, const Stage& stage, Choices& choices) {
  const Dim outputs = product(stage.extents), terms = product(stage.sum().extents);
  // By default, about what a large GPU keeps in flight.
  const int64_t enough_threads =
      choices.choose("enough_threads", {1 << 17, 1 << 15, 1 << 19, 1 << 13});
  Team form;
  form.unroll = unroll_for(stage.sum().term());
  const auto add = [&](int members, const Dim& possible) {
    form.members = members;
    pieces.add(form, stage, Grid::of({outputs}, {kThreads / members}), possible);
  };

  const bool along_terms = runs_along_terms(stage);
  const Dim has_few_outputs = less(outputs, along_terms ? enough_threads / kWarp : kWarp / 4);
  add(kThreads, either(both(at_most(2 * kThreads, terms), has_few_outputs),
                       less(kMaxTurns * (along_terms ? kWarp : kThreads / kWarp), terms)));
  if (along_terms) {
    add(kWarp, at_most(kWarp / 2, terms));
  } else {
    form.interleaved = true;
    add(kThreads / kWarp,
        either(both(at_most(kWarp, terms), less(outputs, enough_threads)), less(kMaxTurns, terms)));
  }
  add(1, 1);
}

}  // namespace fluorite::cuda
