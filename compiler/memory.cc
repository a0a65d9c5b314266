#include "compiler/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/lifetimes.h"
#include "ir/error.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;

// The host code makes the same check of sizes that are symbolic.
void check_size(const Buffer& buffer) {
  if (buffer.size.constant().value_or(0) <= kMaxElements) return;
  throw Error(fmt::format("tensor '{}'", buffer.name),
              {.cause = fmt::format("it has {} elements, and the limit is {}",
                                    to_string(buffer.size), kMaxElements),
               .remedy = "split the work into smaller tensors"});
}

void place_constants(const ScheduledProgram& scheduled, MemoryPlan& plan) {
  const Program& program = scheduled.program;
  std::set<BufferId> in_runs, at_load;
  for (const Port& input : program.inputs) in_runs.insert(input.buffer);
  for (const Launch& launch : scheduled.launches) {
    (program.runs_at_load(launch.kernel) ? at_load : in_runs).merge(launch.buffers());
  }
  for_each_statement(program.statements, [&](const Statement& statement) {
    for (const BufferId id : buffers_of(statement)) in_runs.insert(id);
  });

  const auto place = [&](const std::set<BufferId>& buffers) {
    for (const BufferId id : buffers) {
      const Buffer& buffer = program.buffers[id];
      check_size(buffer);
      if (buffer.data && plan.weight_offsets.emplace(id, plan.weights_bytes).second) {
        const Dim bytes = static_cast<int64_t>(buffer.data->size());
        plan.weights_bytes +=
            ceil_div(bytes, kBufferAlignment).constant().value_or(0) * kBufferAlignment;
      }
      if (buffer.role == Role::kDerived &&
          plan.derived_offsets.emplace(id, plan.derived_bytes).second) {
        plan.derived_bytes += padded_bytes(buffer).constant().value_or(0);
      }
    }
  };
  place(in_runs);
  plan.resident_bytes = plan.weights_bytes;
  place(at_load);
}

// Gives the number of slots.
size_t share_slots(const Program& program, const std::map<BufferId, Lifetime>& lifetimes,
                   std::map<BufferId, size_t>& slots) {
  enum Event : uint8_t { kBirth, kDeath };
  std::set<std::tuple<size_t, Event, BufferId>> events;
  for (const auto& [id, lifetime] : lifetimes) {
    events.insert({{lifetime.first, kBirth, id}, {lifetime.last, kDeath, id}});
  }

  std::vector<int64_t> typical_bytes;
  std::multimap<int64_t, size_t> free_slots;
  for (const auto& [step, event, id] : events) {
    if (event == kDeath) {
      free_slots.emplace(typical_bytes[slots.at(id)], slots.at(id));
      continue;
    }
    const int64_t bytes = typical_value(padded_bytes(program.buffers[id]), program);
    if (free_slots.empty()) {
      free_slots.emplace(0, typical_bytes.size());
      typical_bytes.push_back(0);
    }
    // The least slot that fits, or else the one that has to grow least.
    auto chosen = free_slots.lower_bound(bytes);
    if (chosen == free_slots.end()) --chosen;
    const size_t slot = slots[id] = chosen->second;
    typical_bytes[slot] = std::max(typical_bytes[slot], bytes);
    free_slots.erase(chosen);
  }
  return typical_bytes.size();
}

void place_intermediates(const ScheduledProgram& scheduled, MemoryPlan& plan) {
  const Program& program = scheduled.program;
  std::map<BufferId, Lifetime> in_arena, in_segments;
  for (const auto& [id, lifetime] : find_lifetimes(scheduled)) {
    if (program.buffers[id].role != Role::kIntermediate) continue;
    (lifetime.is_sized_on_use ? in_segments : in_arena).emplace(id, lifetime);
  }
  plan.slot_count = share_slots(program, in_arena, plan.slots);
  plan.segment_count = share_slots(program, in_segments, plan.segments);
}

}  // namespace

Dim padded_bytes(const Buffer& buffer) {
  const Dim bytes = buffer.size * static_cast<int64_t>(buffer.type.bytes());
  return ceil_div(bytes, kBufferAlignment) * kBufferAlignment;
}

MemoryPlan plan_memory(const ScheduledProgram& scheduled) {
  MemoryPlan plan;
  place_constants(scheduled, plan);
  place_intermediates(scheduled, plan);
  return plan;
}

}  // namespace fluorite
