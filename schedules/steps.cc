#include "schedules/steps.h"

#include <ranges>

#include "generators/irregular.h"
#include "generators/strict.h"
#include "schedules/cpu/tasks.h"
#include "schedules/cuda/indexing.h"
#include "schedules/pipeline.h"

namespace fluorite {
namespace {

using Form = Reduction::Form;
using Halide::Expr;
using Halide::RDom;

// Few, since irregular stages often have few points to spread over the multiprocessors.
constexpr int kBlockThreads = 64;
// Chains that a core works on at once, where their elements are far apart.
constexpr int64_t kInterleavedChains = 8;
constexpr int64_t kLongRow = 4096;

// Innermost first.
void add_ranges(Halide::Region& ranges, const Translator& translate, const Shape& extents) {
  for (const Dim& extent : std::views::reverse(extents)) {
    ranges.emplace_back(0, translate.index(extent));
  }
}

Halide::Stage take_step(Translator& translate, const Stage& stage, const Point& at, RDom domain) {
  const Reduction& steps = stage.sum();
  Halide::Func output = translate.output();
  if (steps.when != 1) domain.where(translate.condition(steps.when, at));
  // The zero ties the update to its domain even where no axis is used.
  Expr address = translate.index(stage.store.address(), at) + domain.x * 0;
  if (steps.target) {
    const Expr offset = translate.value(*steps.target, at);
    domain.where(offset >= 0);
    address = moved(address, offset, output.output_buffer());
  }
  Expr previous = output(address);
  if (steps.form == Form::kScan) {
    Point before = at;
    before.back() = max(at.back() - 1, 0);
    previous = strict::select(at.back() == 0, translate.value(steps.identity(), {}),
                              output(translate.index(stage.store.address(), before)));
  }
  output(address) = translate.value(steps.next(), at, [&](const Scalar& node) {
    return node->op == Op::kReduced ? previous : Expr();
  });
  return last_update(output);
}

void define_tasks(const Steps& form, const TiledStage& part, PipelineBuilder& pipeline) {
  Translator& translate = pipeline.translator();
  const TileBounds tile = locate_tile(translate, part.grid, pipeline.task());
  const int step_axes = narrow(std::ssize(part.stage.sum().extents));
  Halide::Region ranges = {{0, tile.extent.back()}};
  add_ranges(ranges, translate, part.stage.sum().extents);
  for (const Expr& extent : tile.extent | std::views::reverse | std::views::drop(1)) {
    ranges.emplace_back(0, extent);
  }
  const RDom r(ranges, "step");

  Point at = tile.origin;
  for (int axis = 0, loop = r.dimensions() - 1; loop > step_axes; --loop) at[axis++] += r[loop];
  at.back() += r.x;
  for (int loop = step_axes; loop > 0; --loop) at.emplace_back(r[loop]);
  Halide::Stage update = take_step(translate, part.stage, at, r);
  if (form.lanes > 1) update.vectorize(r.x, form.lanes, Halide::TailStrategy::GuardWithIf);
}

void define_threads(const Steps& form, const TiledStage& part, PipelineBuilder& pipeline) {
  Translator& translate = pipeline.translator();
  const int step_axes = narrow(std::ssize(part.stage.sum().extents));
  Halide::Region ranges;
  add_ranges(ranges, translate, part.stage.sum().extents);
  add_ranges(ranges, translate, {part.grid.tiles(), kBlockThreads});
  RDom r(ranges, "step");
  const Halide::RVar thread = r[step_axes], block = r[step_axes + 1];
  const Expr position = block * kBlockThreads + thread;
  const Expr count = translate.index(part.grid.extents.front());
  r.where(position < count);

  // Halide drops a clamp that the test of the position implies, and then loads a target before
  // making that test.
  const Expr last = part.stage.sum().target ? max(pipeline.opaque(count - 1), 0) : count - 1;
  Point at = cuda::unflatten(translate, part.stage.extents, min(position, last));
  for (int loop = step_axes; loop-- > 0;) at.emplace_back(r[loop]);
  Halide::Stage update = take_step(translate, part.stage, at, r);
  if (form.is_atomic) update.atomic(/*override_associativity_test=*/true);
  update.gpu_threads(thread).gpu_blocks(block).never_partition_all();
}

// Whether every access of a step is the same or contiguous along the last axis.
bool moves_in_vectors(const Stage& stage) {
  const size_t last = stage.extents.size() - 1;
  const auto is_uniform = [&](const Scalar& node) {
    return stride_along(node->access ? node->access->address() : node->dim, last) == Dim(0);
  };
  const auto is_dense = [&](const Scalar& load) {
    return is_uniform(load) || stride_along(load->loaded().address(), last) == Dim(1);
  };
  const Reduction& steps = stage.sum();
  return stride_along(stage.store.address(), last) == Dim(1) &&
         stride_along(steps.when, last) == Dim(0) && std::ranges::all_of(stage.loads(), is_dense) &&
         (!steps.target || std::ranges::all_of(nodes_of({*steps.target}), is_uniform));
}

Call cpu_call(const Stage& stage, const Program& program, const Machine& machine) {
  const auto form = std::make_shared<Steps>();
  if (moves_in_vectors(stage)) {
    form->lanes = cpu::lanes_within(stage.extents.back(), cpu::lanes_for(stage, machine), program);
  }
  const Dim cost = cpu::point_cost(stage, form->lanes);
  const bool has_chains = form->lanes == 1 && product(stage.sum().extents) != 1;
  std::vector<int64_t> granules(stage.extents.size(), 1);
  granules.back() = has_chains ? kInterleavedChains : form->lanes;
  Choices untuned;
  Dim points = floor_div(cpu::task_picoseconds(untuned), max(cost, 1));
  if (form->lanes > 1) {
    // Memory streams only in long rows, so they are as long as leaves every thread some.
    points = max(points, min(ceil_div(stage.extents.back(), thread_count()), kLongRow));
  }
  Shape tile = cpu::grid_of_runs(stage.extents, points, granules).tile;
  if (has_chains) tile.back() = kInterleavedChains;
  return cpu::make_call(stage, Grid::of(stage.extents, tile), form,
                        less(0, product(stage.all_extents())), cost * product(stage.extents),
                        program);
}

}  // namespace

void Steps::define(const Routine& routine, PipelineBuilder& pipeline) const {
  if (device == Device::kCpu) return define_tasks(*this, routine.parts.front(), pipeline);
  define_threads(*this, routine.parts.front(), pipeline);
}

Call steps_call(const Stage& original, const Program& program, const Machine& machine) {
  if (machine.device == Device::kCpu) {
    return cpu_call(in_store_order(original, program), program, machine);
  }
  const auto form = std::make_shared<Steps>();
  form->device = machine.device;
  form->is_atomic = commutes_atomically(original);
  const Stage stage =
      in_store_order(form->is_atomic ? steps_as_points(original) : original, program);
  const Grid grid = Grid::of({product(stage.extents)}, {kBlockThreads});
  return {.bound = abstract_routine({{.stage = stage, .grid = grid}}, program),
          .schedule = form,
          .when = both(stage.active, less(0, product(stage.all_extents()))),
          .tasks = 1};
}

std::vector<Stage> irregular_algorithm(const Stage& stage, Program& program,
                                       const Machine& machine) {
  // A core wants a few long chains, which start in different cache sets. A GPU wants many short
  // ones.
  if (machine.device == Device::kCpu) return scan_in_pieces(stage, 2048 + 16, 1, program);
  constexpr int64_t kLongestChain = 64;
  if (stage.sum().form != Form::kPlace) return scan_in_pieces(stage, kLongestChain, 3, program);
  if (program.facts.proves(at_most(product(stage.sum().extents), kLongestChain))) return {stage};
  return place_last_claims(stage, program);
}

}  // namespace fluorite
