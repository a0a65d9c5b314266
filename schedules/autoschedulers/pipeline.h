#pragma once

#include "schedules/autoschedulers/attempt.h"
#include "schedules/pipeline.h"

namespace fluorite {

// Runs the autoscheduler, which may throw, crash or take hours. The result is the C function
//
//   int NAME(void* worker, int32_t zero, halide_buffer_t* inputs..., int64_t arguments...,
//            halide_buffer_t* outputs...);
//
// It does all of the kernel's work, or else returns something other than 0.
RoutineModule autoschedule(const Autoscheduled& attempt, const Machine& machine,
                           const std::string& name);

// The value of each argument, minimum and extent, by its name in a lowered statement.
using Estimates = std::map<std::string, Halide::Expr>;

// Runs after Halide's own lowering. It keeps every check, but makes each fail by a quiet return
// from the host. It throws if one fails even at the estimates, or if the pipeline needs more of
// Halide's runtime than ours has.
std::unique_ptr<Halide::Internal::IRMutator> quiet_checks_pass(Device device, Estimates estimates);

}  // namespace fluorite
