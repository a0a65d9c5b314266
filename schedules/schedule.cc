#include "schedules/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/axes.h"
#include "schedules/autoschedulers/attempt.h"
#include "schedules/cpu/scheduler.h"
#include "schedules/cuda/scheduler.h"

namespace fluorite {

std::string to_string(const Schedule& schedule) {
  std::vector<std::string> settings;
  for (const Knob& knob : schedule.knobs()) {
    settings.push_back(fmt::format("{}={}", knob.name, knob.value));
  }
  return fmt::format("{}({})", schedule.name(), fmt::join(settings, ", "));
}

std::set<BufferId> Launch::buffers() const {
  std::set<BufferId> all;
  for (const Call& call : calls) all.insert(call.bound.buffers.begin(), call.bound.buffers.end());
  for (const auto& attempt : attempts) {
    for (const Array& array : attempt->form.arrays) {
      if (array.role != Array::Role::kInner) all.insert(array.buffer);
    }
  }
  return all;
}

std::span<const Launch> ScheduledProgram::launches_in(BlockId block) const {
  return std::ranges::equal_range(launches, block, {},
                                  [](const Launch& launch) { return launch.kernel.block; });
}

KernelScheduler& scheduler_for(const Machine& machine) {
  return machine.device == Device::kCuda ? cuda::schedule_kernel : cpu::schedule_kernel;
}

ScheduledProgram schedule(Program program, const ScheduleKernel& schedule_kernel) {
  const Facts everywhere = program.facts;
  std::vector<Launch> launches;
  std::optional<BlockId> block;
  for (const Kernel& kernel : std::exchange(program.kernels, {})) {
    // Schedulers ask the program for facts, so it has those of the kernel's block.
    if (std::exchange(block, kernel.block) != kernel.block) {
      const std::shared_ptr<const Facts>& own = program.blocks[kernel.block].facts;
      program.facts = own ? *own : everywhere;
      program.facts.assume(in_range(thread_count() - 1, kMaxElements));
    }
    for (Launch& launch : schedule_kernel(kernel, program)) {
      launch.kernel.block = kernel.block;
      launches.push_back(std::move(launch));
    }
  }
  program.facts = everywhere;
  return {.program = std::move(program), .launches = std::move(launches)};
}

int64_t typical_value(const Dim& dim, const Program& program) {
  // Small enough for a product of many to fit.
  constexpr int64_t kModerateExtent = 24;
  return evaluate(dim, [&](const Atom& atom) -> int64_t {
    if (atom.kind == Atom::Kind::kAxis) return 0;
    if (atom.id < 0) return 1;  // The thread count, or the random key.
    return program.bindings.at(atom.id).typical.value_or(kModerateExtent);
  });
}

std::optional<int64_t> hinted_value(const Dim& dim, const Program& program) {
  const auto lacks_hint = [&](const AtomPtr& atom) {
    return atom->kind == Atom::Kind::kSymbol && atom->id >= 0 &&
           !program.bindings.at(atom->id).typical;
  };
  if (std::ranges::any_of(atoms_of(dim), lacks_hint)) return std::nullopt;
  return typical_value(dim, program);
}

Stage in_store_order(const Stage& stage, const Program& program) {
  const Stage merged = merge_axes(stage);
  if (merged.extents.empty()) return remap_axes(merged, {1}, {});

  const Dim address = merged.store.address();
  std::vector<size_t> order(merged.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](size_t axis) {
    const Dim stride = stride_along(address, axis).value_or(1);
    // Symbolic strides come first among equals, in case the typical value is a coincidence.
    return std::pair(std::abs(typical_value(stride, program)), !stride.constant());
  });
  return reorder_axes(merged, order);
}

bool runs_across(const Scalar& load, size_t axis, size_t last) {
  const Dim address = load->loaded().address();
  const Dim along_last = stride_along(address, last).value_or(0);
  return stride_along(address, axis) == Dim(1) && along_last != 0 && along_last != 1 &&
         load->operands.empty();
}

std::optional<size_t> crossing_axis(const Stage& stage) {
  const size_t last = stage.extents.size() - 1;
  const std::vector<Scalar> loads = stage.loads();
  std::optional<size_t> best;
  ptrdiff_t most = 0;
  for (size_t axis = 0; axis < last; ++axis) {
    const ptrdiff_t count = std::ranges::count_if(
        loads, [&](const Scalar& load) { return runs_across(load, axis, last); });
    if (count > most) best = axis;
    most = std::max(most, count);
  }
  return best;
}

std::vector<Stage> broadcast_variants(const Stage& stage, const Program& program) {
  const Dim plain = without_broadcasts(point_dims(stage));
  if (plain == 1 || (stage.reduction && stage.sum().when != 1)) return {stage};
  Stage rest = stage;
  rest.active = both(stage.active, negation(plain));
  return {specialize(stage, plain, program.facts), rest};
}

}  // namespace fluorite
