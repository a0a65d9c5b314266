#pragma once

#include <map>
#include <vector>

#include "schedules/schedule.h"

namespace fluorite {

// Where each buffer lives, other than the caller's own tensors. Offsets and sizes are in bytes.
struct MemoryPlan {
  // Constants, and the defaults of inputs. Those that only load-time kernels read come last, past
  // `resident_bytes`, so that the runtime can let them go.
  std::map<BufferId, int64_t> weight_offsets;
  int64_t resident_bytes = 0;
  int64_t weights_bytes = 0;

  std::map<BufferId, int64_t> derived_offsets;
  int64_t derived_bytes = 0;

  // Buffers that are never live together share a slot of the arena. Slots are assigned here and
  // sized at run time.
  std::map<BufferId, size_t> slots;
  size_t slot_count = 0;

  // The buffers of branches and loops, and those with late sizes, share segments in the same way.
  // Each segment is an allocation of its own, which grows just before a launch that needs more.
  std::map<BufferId, size_t> segments;
  size_t segment_count = 0;
};

// Of every buffer that the compiler places. Equals the runtime's FLUORITE_ALIGNMENT.
inline constexpr int64_t kBufferAlignment = 256;

// Rounded up to kBufferAlignment.
Dim padded_bytes(const Buffer& buffer);

MemoryPlan plan_memory(const ScheduledProgram& scheduled);

}  // namespace fluorite
