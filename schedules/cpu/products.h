#pragma once

#include "ir/scalar.h"
#include "schedules/pipeline.h"

namespace fluorite::cpu {

// Defines `sum` as a sum of products, in the form that gives the machine's fused instructions.
// Floats are relaxed, so the sum must pass through PipelineBuilder::opaque.
void accumulate(Halide::FuncRef sum, Op multiply, const Halide::Expr& a, const Halide::Expr& b,
                PipelineBuilder& pipeline);

}  // namespace fluorite::cpu
