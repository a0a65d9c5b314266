#pragma once

#include "graph/import.h"

namespace fluorite {

// The model's first `count` nodes. Its outputs are those of their results that the rest would need
// or that the model gives, so everything else may still be rewritten and fused away.
OnnxGraph prefix_of(OnnxGraph model, size_t count);

}  // namespace fluorite
