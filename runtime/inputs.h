// Takes the caller's inputs into a context's frame.
#pragma once

#include "runtime/context.h"

// Checks all but their data, and presents them to the plan's `resolve`.
fluorite_status* inputs_accept(fluorite_context* context, const DLTensor* inputs, size_t count);

// Checks their data, and sets frame.input_data, queueing a copy of each that needs one.
fluorite_status* inputs_bind(fluorite_context* context);
