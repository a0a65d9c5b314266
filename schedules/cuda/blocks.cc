#include "schedules/cuda/blocks.h"

#include <fmt/format.h>

namespace fluorite::cuda {
namespace {

// A schedule for each part of a routine. Each defines a kernel, and lowering joins them.
struct Merged final : Schedule {
  std::vector<std::shared_ptr<const Schedule>> parts;

  std::string_view name() const override { return "merged"; }

  std::vector<Knob> knobs() const override {
    std::vector<Knob> all;
    for (size_t k = 0; k < parts.size(); ++k) {
      for (const Knob& knob : parts[k]->knobs()) {
        all.push_back({fmt::format("{}{}.{}", parts[k]->name(), k, knob.name), knob.value});
      }
    }
    return all;
  }

  void define(const Routine& routine, PipelineBuilder& pipeline) const override {
    Routine single = routine;
    for (size_t k = 0; k < parts.size(); ++k) {
      single.parts = {routine.parts[k]};
      parts[k]->define(single, pipeline);
    }
  }
};

}  // namespace

int unroll_for(const Scalar& value) {
  // Heavier arithmetic keeps other warps busy, and its copies would be slow to compile.
  constexpr int64_t kLightWork = 32;
  const int64_t work = work_of(value);
  return work <= kLightWork ? 4 : work <= 4 * kLightWork ? 2 : 1;
}

Call launch_of(std::span<const Piece> pieces, const Program& program) {
  const auto merged = std::make_shared<Merged>();
  std::vector<TiledStage> parts;
  Dim any = 0;
  for (const Piece& piece : pieces) {
    Grid grid = piece.grid;
    if (pieces.size() > 1) grid.counts.front() = select(piece.when, grid.counts.front(), 0);
    parts.push_back({.stage = piece.stage, .grid = std::move(grid)});
    merged->parts.push_back(piece.schedule);
    any = either(any, piece.when);
  }
  return {.bound = abstract_routine(parts, program),
          .schedule = pieces.size() > 1 ? merged : pieces.front().schedule,
          .when = any,
          .tasks = 1,
          .cost = 0};
}

PieceList::PieceList(const Stage& stage, const Program& program)
    : program_(program),
      left_(program.facts.simplify(both(stage.active, less(0, product(stage.extents))))) {}

void PieceList::add_piece(Piece piece) {
  if (left_ == 0) return;
  Facts facts = Facts::within(program_.facts);
  facts.assume(left_);
  const Dim possible = facts.simplify(piece.when);
  if (possible == 0) return;
  piece.when = both(left_, possible);
  left_ = both(left_, negation(possible));
  pieces_.push_back(std::move(piece));
}

}  // namespace fluorite::cuda
