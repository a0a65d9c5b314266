#pragma once

#include <string>

#include "ir/program.h"

// What decides whether one kernel's measurements apply to another. Users' tuning records hold
// these, so a change to either needs a new format and a migration.
namespace fluorite {

// The kernel's kinds, types, constant extents and patterns of access, as readable text. It leaves
// out names, and the epilogues of reductions and contractions.
std::string tuning_key(const Kernel& kernel, const Program& program);

// The kernel's size: its outputs, times the terms or channels of each.
Dim points_of(const Kernel& kernel);

// A bucket holds the sizes from a power of this up to the next.
inline constexpr int64_t kBucketRatio = 4;

// The least size in the bucket of a positive size.
int64_t bucket_of(int64_t points);

}  // namespace fluorite
