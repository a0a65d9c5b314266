#pragma once

// Adds nodes to a patch in the spelling that the model's opset asks for.

#include <string>

#include "graph/rewrite/patch.h"

namespace fluorite::emit {

ValueId integers(Patch& patch, const Integers& list);
ValueId integer(Patch& patch, int64_t scalar);
ValueId scalar(Patch& patch, DType type, double number);

ValueId cast(Patch& patch, ValueId x, DType type);
ValueId transpose(Patch& patch, ValueId x, const Axes& order);
// No axes means none, not all.
ValueId squeeze(Patch& patch, ValueId x, const Axes& axes);
ValueId unsqueeze(Patch& patch, ValueId x, const Axes& axes);
ValueId reduce(Patch& patch, const std::string& op_type, ValueId x, const Axes& axes,
               bool keeps_axes);
// From opset 14, a zero in `target` is an empty axis.
ValueId reshape(Patch& patch, ValueId x, ValueId target);
// Broadcasts `x` with the shape of `other`.
ValueId expand_like(Patch& patch, ValueId x, ValueId other);

}  // namespace fluorite::emit
