#include "compiler/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/error.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;

std::set<BufferId> buffers_of(const Launch& launch) {
  std::set<BufferId> buffers;
  for (const Call& call : launch.calls) {
    buffers.insert(call.bound.buffers.begin(), call.bound.buffers.end());
  }
  return buffers;
}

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
    (program.runs_at_load(launch.kernel) ? at_load : in_runs).merge(buffers_of(launch));
  }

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

void assign_slots(const ScheduledProgram& scheduled, MemoryPlan& plan) {
  const Program& program = scheduled.program;
  std::map<BufferId, const Launch*> last_use;
  for (const Launch& launch : scheduled.launches) {
    for (const BufferId id : buffers_of(launch)) last_use[id] = &launch;
  }

  std::vector<int64_t> typical_bytes;
  std::multimap<int64_t, size_t> free_slots;
  for (const Launch& launch : scheduled.launches) {
    std::set<BufferId> buffers = buffers_of(launch);
    std::erase_if(buffers,
                  [&](BufferId id) { return program.buffers[id].role != Role::kIntermediate; });
    for (const BufferId id : buffers) {
      if (plan.slots.contains(id)) continue;
      const int64_t bytes = typical_value(padded_bytes(program.buffers[id]), program);
      if (free_slots.empty()) {
        free_slots.emplace(0, typical_bytes.size());
        typical_bytes.push_back(0);
      }
      // The least slot that fits, or else the one that has to grow least.
      auto chosen = free_slots.lower_bound(bytes);
      if (chosen == free_slots.end()) --chosen;
      const size_t slot = plan.slots[id] = chosen->second;
      typical_bytes[slot] = std::max(typical_bytes[slot], bytes);
      free_slots.erase(chosen);
    }
    for (const BufferId id : buffers) {
      const size_t slot = plan.slots.at(id);
      if (last_use.at(id) == &launch) free_slots.emplace(typical_bytes[slot], slot);
    }
  }
  plan.slot_count = typical_bytes.size();
}

}  // namespace

Dim padded_bytes(const Buffer& buffer) {
  const Dim bytes = buffer.size * static_cast<int64_t>(buffer.type.bytes());
  return ceil_div(bytes, kBufferAlignment) * kBufferAlignment;
}

MemoryPlan plan_memory(const ScheduledProgram& scheduled) {
  MemoryPlan plan;
  place_constants(scheduled, plan);
  assign_slots(scheduled, plan);
  return plan;
}

}  // namespace fluorite
