#include "schedules/tuning_key.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "schedules/schedule.h"

namespace fluorite {
namespace {

std::string extents_text(const Shape& extents) {
  std::vector<std::string> texts;
  for (const Dim& extent : extents) texts.push_back(extent.constant() ? to_string(extent) : "?");
  return fmt::format("[{}]", fmt::join(texts, ","));
}

// A letter for each axis: 0 where the address stands still, 1 where it is contiguous, s otherwise.
std::string pattern_text(const Access& access, size_t rank) {
  std::string text;
  for (size_t axis = 0; axis < rank; ++axis) {
    const std::optional<Dim> stride = stride_along(access.address(), axis);
    text += stride == Dim(0) ? '0' : stride == Dim(1) ? '1' : 's';
  }
  return text;
}

std::string contraction_text(const Stage& stage, const Program& program) {
  const Reduction& sum = stage.sum();
  const ContractionAxes at{.rank = sum.windows.size()};
  const Shape all = stage.all_extents();
  Shape taps, strides, dilations;
  for (size_t k = 0; k < at.rank; ++k) {
    taps.push_back(all[at.tap(k)]);
    strides.emplace_back(sum.windows[k].stride);
    dilations.emplace_back(sum.windows[k].dilation);
  }
  return fmt::format("{} {}{} channels{} taps{} strides{} dilations{}{}",
                     sum.is_transposed() ? "transposed" : "contract", to_string(sum.term().type()),
                     extents_text(stage.extents), extents_text({all[at.channel()]}),
                     extents_text(taps), extents_text(strides), extents_text(dilations),
                     program.is_constant({.value = sum.factors[1]}) ? "" : " run-time weights");
}

std::string stage_text(const Stage& original, const Program& program) {
  if (original.kind() == StageKind::kContract) return contraction_text(original, program);
  const Stage stage = in_store_order(broadcast_variants(original, program).front(), program);
  const Scalar main = stage.reduction ? stage.sum().term() : stage.value;
  std::set<std::string> patterns;
  for (const Scalar& node : nodes_of({main})) {
    if (node->access) patterns.insert(pattern_text(*node->access, stage.all_extents().size()));
  }
  return fmt::format("{} {}{}{} from {}", stage.reduction ? "reduce" : "gather",
                     to_string(main.type()), extents_text(stage.extents),
                     stage.reduction ? " over" + extents_text(stage.sum().extents) : "",
                     fmt::join(patterns, ","));
}

}  // namespace

std::string tuning_key(const Kernel& kernel, const Program& program) {
  // Later stages of a reduction's kernel are its fallbacks.
  if (kernel.stages.front().reduction) return stage_text(kernel.stages.front(), program);
  std::set<std::string> texts;
  for (const Stage& stage : kernel.stages) texts.insert(stage_text(stage, program));
  return fmt::format("{}", fmt::join(texts, " + "));
}

Dim points_of(const Kernel& kernel) {
  Dim points = 0;
  for (const Stage& stage : kernel.stages) {
    Dim terms = 1;
    if (stage.kind() == StageKind::kContract) terms = stage.sum().extents.front();
    if (stage.kind() == StageKind::kReduce) terms = product(stage.sum().extents);
    points += select(stage.active, product(stage.extents) * terms, 0);
  }
  return points;
}

int64_t bucket_of(int64_t points) {
  int64_t least = 1;
  while (least <= points / kBucketRatio) least *= kBucketRatio;
  return least;
}

}  // namespace fluorite
