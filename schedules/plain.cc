#include "schedules/plain.h"

#include "ir/axes.h"
#include "schedules/pipeline.h"
#include "schedules/steps.h"

namespace fluorite {
namespace {

using Halide::Expr;

constexpr int kTilePoints = 32;

// Row-major.
Point point_at(const Translator& translate, const Shape& extents, Expr position) {
  Point at(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    const Expr extent = translate.index(extents[axis]);
    at[axis] = position % extent;
    position /= extent;
  }
  return at;
}

// The stage's reduction at each position, term by term.
Halide::Func total_of(const Translator& translate, const Stage& stage) {
  const Reduction& sum = stage.sum();
  Halide::Region ranges;
  for (const Dim& extent : sum.extents) ranges.emplace_back(0, translate.index(extent));
  Halide::RDom terms(ranges);
  const Halide::Var position("position");
  Point at = point_at(translate, stage.extents, position);
  for (int axis = 0; axis < terms.dimensions(); ++axis) at.emplace_back(terms[axis]);
  terms.where(translate.condition(both(stage.when, sum.when), at));

  const Scalar term = sum.term();
  const Scalar next = apply(sum.combine, Scalar::reduced(term.type()), term);
  Halide::Func total("total");
  total(position) = translate.value(sum.identity(), {});
  const Expr previous = total(position);
  const Expr value = translate.value(
      next, at, [&](const Scalar& node) { return node->op == Op::kReduced ? previous : Expr(); });
  // The select ties the update to its domain even where no term depends on it.
  total(position) = Halide::select(terms.x < 0, previous, value);
  return total;
}

// The grid has one axis, of all the points. A tile is a task, or a block.
struct Plain final : Schedule {
  Device device = Device::kCpu;

  std::string_view name() const override { return "plain"; }
  std::vector<Knob> knobs() const override { return {}; }

  void define(const Routine& routine, PipelineBuilder& pipeline) const override {
    const auto& [stage, grid] = routine.parts.front();
    Translator& translate = pipeline.translator();
    const bool is_cuda = device == Device::kCuda;
    Halide::RDom r(0, kTilePoints, 0, is_cuda ? translate.index(grid.tiles()) : 1, "point");
    const Expr position = (is_cuda ? r.y : pipeline.task()) * kTilePoints + r.x;
    r.where(position < translate.index(grid.extents.front()));
    const Point at = point_at(translate, stage.extents, position);

    Halide::Func total;
    if (stage.reduction) total = total_of(translate, stage);
    const Expr value = translate.finish(stage, at, stage.reduction ? total(position) : Expr());
    Halide::Stage store = translate.store(stage, at, value, r).never_partition_all();
    if (is_cuda) store.gpu_threads(r.x).gpu_blocks(r.y);
    if (stage.reduction) total.compute_at(translate.output(), r.x);
  }
};

// A long sum of float32, term by term, would be less accurate than the sums that it checks.
Stage summed_in_float64(Stage stage) {
  if (!stage.reduction || !stage.reduction->term().type().is_float()) return stage;
  for (Scalar& factor : stage.reduction->factors) factor = cast(kFloat64, factor);
  stage.value = transform(stage.value, [](ScalarNode node) {
    return node.op == Op::kReduced ? cast(node.type, Scalar::reduced(kFloat64))
                                   : Scalar(std::move(node));
  });
  return stage;
}

Call plain_call(const Stage& stage, const Program& program, Device device) {
  const auto schedule = std::make_shared<Plain>();
  schedule->device = device;
  const Dim points = product(stage.extents);
  const Grid grid = Grid::of({points}, {kTilePoints});
  return {.bound = abstract_routine({{.stage = stage, .grid = grid}}, program),
          .schedule = schedule,
          .when = both(stage.active, less(0, points)),
          .tasks = device == Device::kCuda ? 1 : grid.tiles(),
          .cost = product(stage.all_extents())};
}

}  // namespace

std::vector<Launch> schedule_plainly(const Kernel& kernel, Program& program, const Machine& machine,
                                     Choices& /*choices*/) {
  Launch launch{.kernel = kernel};
  for (const Stage& stage : kernel.stages) {
    if (stage.active == 0 || product(stage.extents) == 0) continue;
    if (stage.kind() == StageKind::kIrregular) {
      launch.calls.push_back(steps_call(stage, program, machine));
      continue;
    }
    const Stage direct = stage.kind() == StageKind::kContract ? direct_form(stage) : stage;
    launch.calls.push_back(plain_call(summed_in_float64(direct), program, machine.device));
  }
  return {launch};
}

}  // namespace fluorite
