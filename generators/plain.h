#pragma once

#include <Halide.h>

#include "generators/translator.h"

namespace fluorite {

// The value of a gather or reduce stage at a point. A reduction becomes a Func that is inlined, so
// each point sums its own terms, in order.
Halide::Expr plain_value(const Translator& translate, const Stage& stage, const Point& at);

}  // namespace fluorite
